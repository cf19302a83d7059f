import json
import sqlite3
from contextlib import closing

import pytest

from benchmarks.installation import Installation
from cluster.storage.transfer import back_up, restore_backup
from scheduler import InputError
from tests.production.releases.record import fill
from tests.servers import Installed, postgres_server

SIGN_IN = """
from cluster.operations.accounts.identities import Person, sign_in
from cluster.operations.change import changing
with changing(None) as change:
    sign_in(change, Person("https://login.test", "s1", "bea", "", ["viewer"], ["ml"], ""))
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    installation = Installed(tmp_path_factory.mktemp("original"))
    fill(installation)
    installation.run("shell", "--command", SIGN_IN)
    installation.backup = installation.home / "backup.sqlite3"
    installation.run("backup", installation.backup)
    return installation


def contents(path):
    """Every row of every table. JSON is compared as data, since PostgreSQL orders keys its own way."""

    def value(cell):
        return json.loads(cell) if isinstance(cell, str) and cell[:1] in ("{", "[") else cell

    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = {
            row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        made = database.execute(
            "SELECT min(applied) FROM django_migrations WHERE app = 'cluster'"
        ).fetchone()[0]
        return {"made": made} | {
            name: [
                {column: value(cell) for column, cell in dict(row).items()}
                for row in database.execute(f"SELECT * FROM {name} ORDER BY rowid")
            ]
            for name in names - {"django_migrations", "sqlite_sequence"}
        }


def test_a_backup_has_every_row_and_is_private(original):
    assert contents(original.backup) == contents(original.home / "treadle.sqlite3")
    assert [row["subject"] for row in contents(original.backup)["cluster_identity"]] == ["s1"]
    assert original.backup.stat().st_mode & 0o077 == 0


def test_a_cluster_moves_to_postgres_with_nothing_lost_and_goes_on(original, tmp_path):
    with postgres_server() as server:
        moved = Installation(tmp_path, DATABASE_URL=server.url)
        moved.run("restore", original.backup)
        moved.run("backup", tmp_path / "again.sqlite3")
        assert contents(tmp_path / "again.sqlite3") == contents(original.backup)
        moved.run(
            "load",
            "-",
            stdin="nodes: [{name: g2, launcher: external, resources: {cpu: 4, gpu: 1}, labels: [new]}]",
        )
        assert "Containers placed: 1." in moved.run("schedule").stdout


def test_a_data_folder_that_holds_no_cluster_is_not_backed_up_as_an_empty_one(db, tmp_path):
    with pytest.raises(InputError, match="nothing to back up"):
        back_up(tmp_path / "backup.sqlite3")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(original):
    before = contents(original.home / "treadle.sqlite3")
    assert "exists already" in original.run("backup", original.backup, check=False).stderr
    assert "not empty" in original.run("restore", original.backup, check=False).stderr
    assert contents(original.home / "treadle.sqlite3") == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), ("", "not a backup"), ("nodes: []" * 99, "not a backup")],
    ids=["missing", "empty", "text"],
)
def test_only_a_backup_is_restored(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "file").write_text(content)
    with pytest.raises(InputError, match=cause):
        restore_backup(tmp_path / "file", tmp_path)
