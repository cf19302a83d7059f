"""`python -m tests.production.releases.record` keeps a database and an export as this version writes them.

Run it just before a release. The folders of earlier releases are never edited.
"""

import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from benchmarks.installation import Installation

FOLDER = Path(__file__).parent


def fill(installation):
    installation.run("token", "create", "ann", "--role", "submitter")
    installation.run("load", FOLDER / "cluster.yaml")
    installation.run("schedule")


def record():
    release = FOLDER / version("treadle")
    release.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(home)
        fill(installation)
        (release / "export.yaml").write_text(installation.run("export").stdout)
        with closing(sqlite3.connect(Path(home, "treadle.sqlite3"))) as database:
            (release / "database.sql").write_text("\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    record()
