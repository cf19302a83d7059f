"""A command that only reads creates nothing, and answers about the cluster that was meant."""

import json

import pytest

from benchmarks.installation import Installation
from tests.servers import Installed, serving

NODES = "nodes: [{name: n1, resources: {cpu: 1}}]"


@pytest.mark.parametrize("command", ["status", "why job", "export", "doctor", "backup copy", "token list"])
def test_where_there_is_no_cluster_it_says_so(tmp_path, command):
    done = Installation(tmp_path / "home").run(*command.split(), check=False)
    assert (done.returncode, "there is no cluster in" in done.stderr, list(tmp_path.iterdir())) == (
        1,
        True,
        [],
    )


@pytest.mark.parametrize("command", ["load --dry-run -", "simulate -"])
def test_a_trial_leaves_nothing_behind(tmp_path, command):
    done = Installation(tmp_path / "home").run(*command.split(), "--json", stdin=NODES)
    assert ('"n1"' in done.stdout, "Created user" in done.stderr, list(tmp_path.iterdir())) == (
        True,
        False,
        [],
    )


def test_a_dry_run_creates_no_admin_in_a_cluster_that_has_none(tmp_path):
    installation = Installation(tmp_path)
    installation.token("robot", "--role=agent")
    installation.run("load", "--dry-run", "-", stdin=NODES)
    assert "there is no user 'admin'" in installation.run("account", "admin", check=False).stderr


def test_with_a_server_named_status_and_why_ask_it_and_load_starts_no_cluster_here(tmp_path):
    server = Installed(tmp_path / "server")
    server.run("load", "-", stdin=f"{NODES}\napplications: [{{name: big, resources: {{cpu: 2}}}}]")
    with serving(server) as client:
        laptop = Installation(
            "", HOME=str(tmp_path), TREADLE_SERVER=client.server.url, TREADLE_TOKEN=client.token
        )
        assert "big" in laptop.run("status").stdout
        assert json.loads(laptop.run("why", "big", "--json").stdout) == json.loads(
            server.run("why", "big", "--json").stdout
        )
        assert "not through TREADLE_SERVER" in laptop.run("load", "-", stdin=NODES, check=False).stderr
    assert not (tmp_path / ".local").exists()
