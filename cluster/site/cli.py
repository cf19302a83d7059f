"""The `treadle` command."""

import atexit
import gc
import os
import sys

from treadle import commands as clients
from treadle.logins import LOGIN, home

_OVERVIEW = """usage: treadle COMMAND [options]

Run a cluster
  serve      the web server, a worker and the tick; --demo for a lively example
  load       apply cluster documents, inventories, or Slurm's or YARN's files
  export     print the cluster as a document
  schedule   run rounds here and now
  account    the Unix account that a user's commands run as
  token      create, list and revoke API tokens
  agent      offer this machine to a server, and run its containers
  kubernetes schedule the pods of a Kubernetes cluster, beside `serve`
  rmadmin    edit labels and nodes as `yarn rmadmin` does
  backup     write the whole database to a file
  restore    fill an empty cluster from such a file

Run work on it
  login      remember a server and your token; `logout` forgets them
  submit     run a command or a batch script; --wait follows it to its end
  ls         your applications, or the containers of one
  logs       print an application's output
  wait       wait for applications, and exit with their result
  rerun      run one again; --failed for just what did not complete
  kill       end an application

Look at it
  status     nodes, queues, running and waiting work
  why        why an application waits, and what would unblock it
  usage      resource-hours by user, queue or label
  simulate   play files on a throw-away cluster
  replay     the recorded work again, with other weights, quotas or nodes
  doctor     recount the live data and check the installation

`treadle COMMAND --help` has the options. `treadle help` also lists Django's commands."""
_ALSO_LOCAL = ("status", "why")
"""With no server named, they read the database."""


def main() -> None:
    # Most commands are mostly imports, in which there is no garbage to look for; nor is there any need at the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(_OVERVIEW)
    elif arguments == ["--version"]:
        from importlib.metadata import version

        print(f"treadle {version('treadle')}")
    elif arguments[0] == "agent":
        sys.exit(clients.main("agent", arguments[1:], "cluster.agent.command"))
    elif arguments[0] in clients.NAMES and (arguments[0] not in _ALSO_LOCAL or _asks_a_server(arguments)):
        sys.exit(clients.main(arguments[0], arguments[1:]))
    else:
        _run_here(arguments)


def _asks_a_server(arguments: list[str]) -> bool:
    words = {word.partition("=")[0] for word in arguments}
    return _knows_a_server() or not words.isdisjoint(("--server", "--help", "-h"))


def _knows_a_server() -> bool:
    return bool(os.environ.get("TREADLE_SERVER")) or os.path.exists(home() / LOGIN)


def _run_here(arguments: list[str]) -> None:
    """On the database. Its imports are its own, since the commands that ask a server must start quickly."""
    from tempfile import TemporaryDirectory

    from cluster.site.home import missing_database

    if (missing := missing_database()) and _needs_no_cluster(arguments):
        with TemporaryDirectory() as nowhere:  # loading the settings makes a data folder
            os.environ.update(TREADLE_HOME=nowhere, DATABASE_URL="")
            _run_django(arguments)
    elif missing and _only_reads(arguments):
        sys.exit(
            f"treadle {arguments[0]}: there is no cluster in {missing}; check TREADLE_HOME and DATABASE_URL"
        )
    elif missing and _may_mean_a_server(arguments):
        sys.exit(
            f"treadle {arguments[0]} works on a database, not through TREADLE_SERVER or a login. Run it on the server, "
            "or set TREADLE_HOME to start a cluster here"
        )
    else:
        _run_django(arguments)


def _needs_no_cluster(arguments: list[str]) -> bool:
    command, *words = (word.partition("=")[0] for word in arguments)
    return command in ("simulate", "help") or not {"--dry-run", "--help", "-h"}.isdisjoint(words)


def _only_reads(arguments: list[str]) -> bool:
    readers = (
        ["status"],
        ["why"],
        ["export"],
        ["doctor"],
        ["replay"],
        ["backup"],
        ["account"],
        ["kubernetes"],
    )
    return arguments[:1] in readers or arguments[:2] in (["token", "list"], ["rmadmin", "-showLabels"])


def _may_mean_a_server(arguments: list[str]) -> bool:
    names_a_place = os.environ.get("TREADLE_HOME") or os.environ.get("DATABASE_URL")
    return _knows_a_server() and not names_a_place and arguments[0] != "serve"


def _run_django(arguments: list[str]) -> None:
    import django
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cluster.site.settings")
    # NumPy would start a thread for each core, and none is needed.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments[0] == "kubernetes":  # a way in of its own, which Django's commands may not import
        django.setup()
        from cluster.kubernetes.command import main as run_bridge

        return run_bridge(arguments[1:])
    try:
        execute_from_command_line(["treadle", *arguments])
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
