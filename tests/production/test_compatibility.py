"""What every release so far has written still opens whole."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from importlib.metadata import version
from itertools import product
from uuid import uuid4

import psycopg
import pytest
import yaml

from benchmarks.installation import Installation
from cluster.documents.export import export
from tests.production.releases.record import FOLDER
from tests.servers import postgres_server

RELEASES = sorted(path.parent for path in FOLDER.glob("*/database.sql"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
NOT_EXPORTED = ("auth_user", "cluster_token", "cluster_event", "cluster_application", "cluster_container")
MIGRATE = """
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
MigrationExecutor(connection).migrate({})
"""


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def installation(request, tmp_path):
    if request.param == "sqlite":
        return Installation(tmp_path)
    server, name = request.getfixturevalue("postgres"), f"d{uuid4().hex}"
    server.query(f"CREATE DATABASE {name}")
    return Installation(tmp_path, DATABASE_URL=server.url.removesuffix("postgres") + name)


def recorded(release, file):
    file.touch(0o600)
    with closing(sqlite3.connect(file)) as database:
        database.executescript((release / "database.sql").read_text())
    return file


def as_on_postgres(file, installation):
    """The tables that the release's migrations make there, with the file's rows."""
    url = installation.env["DATABASE_URL"]
    with closing(sqlite3.connect(file)) as source, psycopg.connect(url, options="-c TimeZone=UTC") as target:
        latest = source.execute("SELECT app, max(name) FROM django_migrations GROUP BY app").fetchall()
        installation.run("shell", "--no-imports", "--command", MIGRATE.format(latest))
        tables = target.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        for (table,) in tables:
            rows = source.execute(f"SELECT * FROM {table}")
            columns = [name for name, *_ in rows.description]
            target.execute(f"DELETE FROM {table}")
            with target.cursor().copy(f"COPY {table} ({json.dumps(columns)[1:-1]}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            if "id" in columns:
                target.execute(
                    f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
                )


def row_counts(database):
    with closing(database):
        return [database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in NOT_EXPORTED]


def narrowed(new, old):
    """`new`, without the keys that later releases have added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: narrowed(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(narrowed, new, old))
    return new


def assert_whole(installation, release, original):
    exported, url = (
        yaml.safe_load((release / "export.yaml").read_text()),
        installation.env.get("DATABASE_URL"),
    )
    assert narrowed(yaml.safe_load(installation.run("export").stdout), exported) == exported
    opened = psycopg.connect(url) if url else sqlite3.connect(installation.home / "treadle.sqlite3")
    assert row_counts(opened) == row_counts(sqlite3.connect(original))


def test_this_version_is_recorded():
    assert FOLDER / version("treadle") in RELEASES


@each_release
def test_its_export_loads_whole(world, release):
    text = (release / "export.yaml").read_text()
    world.load(text, settle=False)
    assert narrowed(export(), yaml.safe_load(text)) == yaml.safe_load(text)


@each_release
def test_its_backup_is_restored_whole(installation, tmp_path, release):
    """A backup is an SQLite database with the same tables, whichever kind it was taken of."""
    installation.run("restore", backup := recorded(release, tmp_path / "backup.sqlite3"))
    assert_whole(installation, release, backup)


@each_release
def test_its_database_opens_whole_and_goes_on_scheduling(installation, tmp_path, release):
    original = recorded(release, tmp_path / "original.sqlite3")
    if "DATABASE_URL" in installation.env:
        as_on_postgres(original, installation)
    else:
        shutil.copy(original, tmp_path / "treadle.sqlite3")
    assert_whole(installation, release, original)
    installation.run(
        "load", "-", stdin="nodes: [{name: g2, launcher: external, resources: {cpu: 4, gpu: 1}}]"
    )
    assert "Containers placed: 1." in installation.run("schedule").stdout
    installation.run("doctor")


def test_an_upgrade_keeps_which_indexes_are_done_and_the_output_so_far(tmp_path):
    with closing(sqlite3.connect(recorded(FOLDER / "0.1.0", tmp_path / "treadle.sqlite3"))) as database:
        (request,) = database.execute("SELECT id FROM cluster_request WHERE command IS NOT NULL").fetchone()
        database.executescript(f"""
            UPDATE cluster_request SET count = count + 1, finished = finished + 1 WHERE id = {request};
            INSERT INTO cluster_container (id, request_id, state, "index", gpus, locality, started_at, ended_at)
                VALUES (900, {request}, 'completed', 2, '', 'anywhere', '2026-01-01', '2026-01-02');
            INSERT INTO cluster_log (container_id, stream, start, data) VALUES (900, 'stdout', 5, X'C3A900');""")
        applications = yaml.safe_load(Installation(tmp_path).run("export").stdout)["applications"]
        assert database.execute("SELECT start, end FROM cluster_log WHERE container_id = 900").fetchall() == [
            (5, 8)
        ]
    (entry,) = (each for application in applications for each in application["requests"] if "command" in each)
    assert any(first <= 2 <= last for first, last in entry["finished_indexes"])
    assert 2 not in [each["index"] for each in entry["running"]]


def test_an_upgrade_fills_the_ledger_from_the_containers_that_have_ended(tmp_path):
    with closing(sqlite3.connect(recorded(FOLDER / "0.1.0", tmp_path / "treadle.sqlite3"))) as database:
        # The recording took no time, so its ended containers are stretched over the end of a month.
        database.executescript("""
            UPDATE cluster_container SET started_at = '2026-01-31 22:00:00', ended_at = '2026-02-01 03:00:00'
            WHERE ended_at IS NOT NULL""")
        ended = database.execute("""
            SELECT username, path, resources, node_id FROM cluster_container c
            JOIN cluster_request r ON r.id = c.request_id JOIN cluster_application a ON a.id = r.application_id
            JOIN auth_user u ON u.id = a.owner_id JOIN cluster_queue q ON q.id = a.queue_id
            WHERE ended_at IS NOT NULL""").fetchall()
        valued = database.execute("""
            SELECT node_id, name FROM cluster_node_labels JOIN cluster_label l ON l.id = label_id
            WHERE name LIKE '%=%'""").fetchall()
        Installation(tmp_path).run("export")
        stored = database.execute(
            "SELECT grain, day, user, queue, label, resource, amount FROM cluster_usage"
        ).fetchall()
        past = database.execute("SELECT owner, queue FROM cluster_pastuse").fetchall()
    days = [
        ("day", "2026-01-31", 2),
        ("day", "2026-02-01", 3),
        ("month", "2026-01-01", 2),
        ("month", "2026-02-01", 3),
    ]
    due = Counter()
    for user, queue, size, node in ended:
        labels = ["", *(label for carrier, label in valued if carrier == node)]
        for (grain, day, hours), label, (resource, amount) in product(days, labels, json.loads(size).items()):
            due[grain, day, user, queue, label, resource] += amount * hours * 3600
            due[f"{grain} of all", day, "", queue, label, resource] += amount * hours * 3600
    assert ended and {tuple(key): amount for *key, amount in stored} == due
    assert set(past) == {(user, queue) for user, queue, _, _ in ended}
