"""The `treadle` command."""

import os
import sys

_OVERVIEW = """usage: treadle COMMAND [options]

Run a cluster
  serve      the web server, a worker and the tick; --demo for a lively example
  load       apply cluster documents, inventories or YARN files
  export     print the cluster as a document
  schedule   run rounds here and now
  token      create an API token

Look at it
  status     nodes, queues, running and waiting work
  why        why an application waits, and what would unblock it
  simulate   play files on a throw-away cluster

`treadle COMMAND --help` has the options. `treadle help` also lists Django's commands."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["-h"], ["--help"]):
        print(_OVERVIEW)
    elif arguments == ["--version"]:
        from importlib.metadata import version

        print(f"treadle {version('treadle')}")
    else:
        _run_django(arguments)


def _run_django(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cluster.site.settings")
    try:
        execute_from_command_line(["treadle", *arguments])
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
