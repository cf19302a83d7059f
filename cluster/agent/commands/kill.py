"""End applications. Their processes get SIGTERM, and SIGKILL after the grace."""

from argparse import ArgumentParser, Namespace

from cluster.agent.commands.common import connect, find_application


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("applications", nargs="+", metavar="APPLICATION", help="an id or a name")


def run(options: Namespace) -> int:
    server = connect(options)
    for application in [find_application(server, each) for each in options.applications]:
        title = f"{application['name']} (application {application['id']})"
        if application["finished_at"]:
            print(f"{title} has already ended: {application['state']}.")
        else:
            server.post(f"applications/{application['id']}/kill/")
            print(f"Killed {title}.")
    return 0
