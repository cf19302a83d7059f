"""Offer this machine to a server, and run the containers that it places here."""

import logging
import os
import re
import shlex
import shutil
import signal
import socket
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from cluster.agent import machine
from cluster.agent.accounts import Accounts, own_name
from cluster.agent.daemon import Daemon
from cluster.agent.job_folders import JobFolders, require_roots_own
from cluster.agent.launching import PLACEHOLDER, PLACEHOLDERS, Launcher
from cluster.agent.node import NodeAgent
from cluster.agent.processes import hide_from_peers
from cluster.agent.protocol import ADDRESS, Machine
from scheduler.language.errors import InputError, at, shown
from scheduler.language.labels import key_of, label_name
from scheduler.language.resources import numbers, parse_capacity
from treadle.commands.common import add_amounts, amounts
from treadle.logins import home
from treadle.network import DEFAULT_URL, Address, checked_url, is_own_machine
from treadle.server import Server

_MOST_LABELS = 90
_ROOTS_JOBS = Path("/var/lib/treadle-jobs")
logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The token is read from TREADLE_TOKEN."
    add = parser.add_argument
    add("--name", metavar="NODE", default=socket.gethostname(), help="default: %(default)s")
    add("--rack")
    add("--label", action="append", default=[], help="add one, or replace a detected one: ssd, model=A100")
    add("--address", default="", help="at which other nodes reach this one (default: as the server sees it)")
    add("--shared-account", action="store_true", help="run everyone's work as the agent's own user")
    add("--allow-root", action="store_true", help="the same as root, which makes every submitter root")
    add("--jobs-folder", type=Path, metavar="FOLDER", help=f"for jobs' own folders (as root: {_ROOTS_JOBS})")
    add("--wrapper", default="", metavar="COMMAND", help="run each container through this, for isolation")
    add(
        "--pass-env", action="append", default=[], metavar="NAME", help="let containers inherit this variable"
    )
    add(
        "--keep-days",
        type=float,
        default=7,
        metavar="DAYS",
        help="keep ended containers' folders (default: 7)",
    )
    add("--stop-on-exit", action="store_true", help="end the containers when the agent is told to stop")
    add("--quiet", action="store_true", help="log errors only")
    add_amounts(parser, "what to offer (default: what is measured)")


def run(options: Namespace) -> int:
    hide_from_peers()
    _check(options)
    url = checked_url(options.server or os.environ.get("TREADLE_SERVER") or DEFAULT_URL)
    token = os.environ.pop("TREADLE_TOKEN", "").strip()
    if not token:
        raise InputError(
            f"set TREADLE_TOKEN; on the server, `treadle token create agents --role agent --node {options.name}`"
        )
    logging.basicConfig(format="%(asctime)s %(levelname)s agent: %(message)s")
    logging.getLogger("cluster.agent").setLevel(logging.ERROR if options.quiet else logging.INFO)
    if url.scheme == "http" and not is_own_machine(url.host):
        logger.warning("%s is not HTTPS: whoever can alter that traffic can run commands here", url)
    server, agent = Server(url, token), _agent(options, url)
    daemon = Daemon(agent, server, options.keep_days * 86_400)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(daemon, "leaving", True))
    daemon.run()
    if options.stop_on_exit:
        agent.stop_all_and_wait()
    elif agent.containers:
        logger.info("Leaving %d containers for the next agent to adopt", len(agent.containers))
    return 0


def _check(options: Namespace) -> None:
    if os.geteuid() == 0 and options.shared_account and not options.allow_root:
        cause = "as root, every submitter's commands would be root's; use another user, or --allow-root"
        raise InputError(cause, "--shared-account")
    if len(options.address) > 255 or not re.fullmatch(ADDRESS, options.address):
        raise InputError(f"expected a host name or an IP address, not {shown(options.address)}", "--address")
    if not options.name.strip() or not options.name.isprintable():
        raise InputError(f"expected printable characters, not {shown(options.name)}", "--name")
    if not options.keep_days >= 0:
        raise InputError("expected 0 or more", "--keep-days")
    if len(options.label) > _MOST_LABELS:
        raise InputError(f"at most {_MOST_LABELS} may be given", "--label")
    if "TREADLE_TOKEN" in options.pass_env:
        raise InputError("containers are never given the agent's token", "--pass-env")


def _agent(options: Namespace, url: Address) -> NodeAgent:
    gpus = machine.gpus()
    measured = {"cpu": machine.cores(), "memory": machine.mebibytes(), "gpu": len(gpus.names)}
    capacity = numbers(parse_capacity(measured | amounts(options)))
    with at("--label"):
        found = [*machine.platform_labels(), *(gpus.labels if "gpu" in capacity else ())]
        labels = {key_of(label): label for label in map(label_name, [*found, *options.label])}
    facts = Machine(resources={**capacity}, labels=sorted(labels.values()), rack=options.rack)
    devices, wrapper = gpus.first(int(capacity.get("gpu", 0))), _wrapper(options.wrapper)
    accounts = _accounts(options)
    for_others = accounts.looks_up_owners and os.geteuid() == 0
    name, data = f"node-{quote(options.name.strip(), safe='')}", home().resolve()
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder := data / "agents" / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    if for_others:
        require_roots_own(folder := folder.resolve())
    jobs = (options.jobs_folder or (_ROOTS_JOBS if for_others else data / "jobs")).absolute() / name
    launcher = Launcher(
        JobFolders(jobs, for_others=for_others), accounts, capacity, devices, wrapper, options.pass_env
    )
    return NodeAgent(options.name, folder, facts, launcher, options.address or _own_address(url))


def _accounts(options: Namespace) -> Accounts:
    shared = options.allow_root if os.geteuid() == 0 else options.shared_account
    names_owner = not {"user", "uid"}.isdisjoint(PLACEHOLDER.findall(options.wrapper))
    if not shared and os.geteuid() != 0:
        logger.info(
            "Only %s's work is run here. To serve others, run as root or see --shared-account", own_name()
        )
    return Accounts(shared=shared, wrapper_names_owner=names_owner)


def _own_address(server: Address) -> str:
    """The one from which this machine reaches the server. Connecting a datagram socket sends nothing."""
    with suppress(OSError):
        family, kind, _, _, target = socket.getaddrinfo(
            server.host, server.port or 80, type=socket.SOCK_DGRAM
        )[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)
            return str(probe.getsockname()[0])
    return ""


def _wrapper(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(str(error).lower(), "--wrapper") from None
    if not words:
        return []
    for name in PLACEHOLDER.findall(text):
        if name not in PLACEHOLDERS:
            raise InputError(
                f"{{{name}}} stands for nothing; use one of {', '.join(PLACEHOLDERS)}", "--wrapper"
            )
    if not (program := shutil.which(words[0])):
        raise InputError(f"there is no program {shown(words[0])}", "--wrapper")
    return [os.path.abspath(program), *words[1:]]
