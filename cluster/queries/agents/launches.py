"""What an agent needs in order to start a container."""

import re
from collections.abc import Collection
from functools import cache
from urllib.parse import quote

from cluster.agent.protocol import Launch
from cluster.models import Container, Request
from cluster.queries.agents.accounts import account_of
from cluster.storage.reading import having
from scheduler.language.resources import GPU, numbers
from treadle.arrays import index_at
from treadle.batch.variables import of_container
from treadle.network import is_own_machine

_REPLY_BYTES = 2 * 1024 * 1024
"""An agent that has started something asks again at once, and is given the next."""
_HOLD = {
    "command": ["sleep", str(2**31 - 1)],
    "script": "",
    "output": "/dev/null",
    "error_output": "",
    "duration": None,
}
"""What a gang's other members do while only its leader runs the command."""
_PLACEHOLDER = re.compile(r"\{(id|index|node|user)(?::([0-9]{1,2}))?\}")


def launches(containers: Collection[Container], node: str) -> dict[int, Launch]:
    """By container id; only as many as make a reply of a reasonable size."""
    every = Request.objects.select_related("application__queue").annotate(
        account=account_of("application__owner__")
    )
    requests = {
        each.id: each for each in having(every.order_by(), "id", (each.request_id for each in containers))
    }
    gang_of, found, size = cache(_gang), {}, 0
    for container in containers:
        if size > _REPLY_BYTES:
            break
        request, position = requests[container.request_id], container.index or 0
        application, index, account = (
            request.application,
            index_at(request.array, position),
            vars(request)["account"],
        )
        hosts, meeting = gang_of(request) if request.gang else ([], {})
        defaults = meeting | {"RANK": str(index), "LOCAL_RANK": "0"} if request.gang else {}
        ours = {
            "TREADLE_APPLICATION": application.name,
            "TREADLE_APPLICATION_ID": str(application.id),
            "TREADLE_REQUEST": request.name,
            # A rerun of some indexes is told the count of the whole.
            "TREADLE_COUNT": (request.array and request.env.get("TREADLE_COUNT")) or str(request.count),
            "TREADLE_NODE": node,
            "TREADLE_CONTAINER_ID": str(container.id),
            "TREADLE_INDEX": str(index),
        }
        if request.script:
            queue = application.queue.path if application.queue else ""
            in_array = index if request.array else None
            ours |= of_container(
                application.id, in_array, hosts or [node], position if hosts else 0, queue, account
            )
        names = {"id": application.id, "index": index, "node": quote(node, safe=""), "user": account}
        launch = Launch(
            command=request.command or "",
            script=request.script,
            env=defaults | request.env | ours,
            account=account,
            folder=f"{application.id}-{request.id}-{index}-{abs(round(application.submitted_at.timestamp())):x}",
            workdir=request.workdir,
            workdir_optional=request.workdir_optional,
            output=_filled(request.output, names) or _usual_output(request, index),
            error_output=_filled(request.error_output, names),
            truncate_output=request.truncate_output,
            output_optional=not request.output,
            hosts=hosts,
            resources=numbers(request.resources),
            gpus=container.devices.get(GPU, []),
            duration=request.duration,
        )
        found[container.id] = launch.model_copy(update=_HOLD) if request.leader_only and position else launch
        size += len(launch.model_dump_json())
    return found


def _filled(pattern: str, names: dict[str, object]) -> str:
    return _PLACEHOLDER.sub(lambda found: str(names[found[1]]).zfill(int(found[2] or 0)), pattern)


def _usual_output(request: Request, index: int) -> str:
    is_one_of_several = (request.count > 1 and not request.leader_only) or index or request.array
    name = "" if request.name == "main" else f"-{quote(request.name, safe='')[:100]}"
    return f"treadle-{request.application_id}{name}{f'_{index}' if is_one_of_several else ''}.out"


def _gang(request: Request) -> tuple[list[str], dict[str, str]]:
    """Its nodes by index, and where they meet. A member that has ended keeps its place until another takes it."""
    members = request.containers.filter(index__lt=request.count).order_by("id")
    rows = members.values_list("index", "node__name", "node__agent__address")
    by_index = {index: (name or "", address or "") for index, name, address in rows}
    hosts, addresses = zip(*(by_index.get(index, ("", "")) for index in range(request.count)), strict=True)
    # An agent on the server's own machine knows only a loopback address for itself.
    is_useless = is_own_machine(addresses[0]) and not all(map(is_own_machine, filter(None, addresses)))
    return list(hosts), {
        "MASTER_ADDR": addresses[0] if addresses[0] and not is_useless else hosts[0],
        "MASTER_PORT": str(request.master_port or 29_500),
        "WORLD_SIZE": str(request.count),
    }
