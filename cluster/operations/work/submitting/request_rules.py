"""What makes a request, or a set of one application's requests, unacceptable."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from cluster.models import Node, Request
from cluster.schema.base import parse, refuse_repeats
from cluster.schema.inventory import DEFAULT_RACK
from cluster.schema.work import ApplicationSpec, RequestSpec
from cluster.storage.reading import having
from scheduler.language.constraints import check_scopes, parse_constraint, parse_placement_spec
from scheduler.language.errors import InputError, at
from scheduler.language.expressions import check_declared, parse_expression
from scheduler.language.limits import MAX_GANG
from treadle.arrays import parse_array

_PROGRAM_KEYS = (
    "command",
    "env",
    "workdir",
    "workdir_optional",
    "output",
    "error_output",
    "script",
    "array",
    "leader_only",
)
_LONGEST_WORD = 128 * 1024 - 1
"""Linux takes no longer argument or variable."""
_LARGEST_PROGRAM = 512 * 1024
"""A quarter of what Linux usually takes, to leave room for a wrapper and our own variables."""
_WORD_OVERHEAD = 9


def request_specs(spec: ApplicationSpec, existing: Collection[str]) -> list[RequestSpec]:
    """Those listed and those of `placement_spec`, each with the application's size if it gives none.

    A size alone is for the `existing` requests, or else for one named "main".
    """
    requests = list(spec.requests)
    if spec.placement_spec.strip():
        with at("placement_spec"):
            for group in parse_placement_spec(spec.placement_spec):
                named = {"name": group.tag, "tags": [group.tag], "count": group.count} if group.tag else {}
                requests.append(parse(RequestSpec, {**named, "constraint": group.constraint}))
    elif spec.resources and not requests:
        requests = [RequestSpec(name=name) for name in existing] or [RequestSpec()]
    refuse_repeats("requests", [request.name for request in requests])
    size = {"resources": spec.resources}
    return [
        each.model_copy(update=size) if spec.resources and not each.resources else each
        for each in map(_counted, requests)
    ]


def _counted(spec: RequestSpec) -> RequestSpec:
    """An array runs all its indexes, unless a count says to stop short."""
    if spec.array and "count" not in spec.model_fields_set:
        return spec.model_copy(update={"count": len(parse_array(spec.array))})
    return spec


def check_request(request: Request, changed: Collection[str], keys: Collection[str]) -> None:
    """`keys` are the declared label keys. A rule that has not changed may outlive a label that it names."""
    if not request.resources:
        raise InputError("a request needs a size, such as {cpu: 1, memory: 1Gi}", "resources")
    if "resources" in changed and request.live:
        raise InputError(
            f"{request.live} containers run at the old size; add a request with another name", "resources"
        )
    if "label_expression" in changed:
        with at("label_expression"):
            check_declared(parse_expression(request.label_expression), keys)
    for field in {"constraint", "prefer"}.intersection(changed):
        with at(field):
            check_scopes(parse_constraint(getattr(request, field)), keys)
    if not (request.relax_locality or request.hosts or request.racks):
        raise InputError("strict locality needs a host or a rack", "relax_locality")
    if (
        request.command
        and request.live
        and ("gang" in changed or (request.gang and request.count and "count" in changed))
    ):
        key = "gang" if "gang" in changed else "count"
        raise InputError(
            "it cannot change while the command runs, as its members have been told of each other", key
        )
    if request.gang and request.max_running is not None:
        raise InputError("a gang starts whole, so it cannot have one", "max_running")
    if request.gang and request.count > MAX_GANG:
        raise InputError(f"a gang has at most {MAX_GANG:,} containers", "count")
    if request.array and request.gang:
        raise InputError("a gang cannot be an array; submit one gang for each index", "array")
    if request.array and request.count > (size := len(parse_array(request.array))):
        raise InputError(f"its array has only {size:,} indexes", "count")
    if request.leader_only and not (request.gang and request.command):
        raise InputError("it is for a gang with a command", "leader_only")
    if request.script and not isinstance(request.command, list):
        raise InputError("with a script, it is a list of the script's name and its arguments", "command")


def check_gang(requests: Collection[Request]) -> None:
    """Of an application whose requests start together."""
    if any(each.max_running for each in requests):
        raise InputError("a gang starts whole, so none of its requests can have a max_running", "gang")
    if sum(each.count for each in requests) > MAX_GANG:
        raise InputError(f"a gang has at most {MAX_GANG:,} containers", "gang")


def check_program(request: Request, changed: Collection[str]) -> None:
    """What it runs must be something that a node can start, and must be what its containers did run."""
    if not (keys := [key for key in _PROGRAM_KEYS if key in changed]):
        return
    if request.live or request.finished or (request.id and request.containers.exists()):
        cause = "it cannot change once containers have started with it; use another request or application"
        raise InputError(cause, keys[0])
    if request.command is not None and not (request.command and request.command[0]):
        raise InputError("it is empty; leave it out to hold room without running anything", "command")
    arguments = request.command if isinstance(request.command, list) else []
    words = {"command": arguments, "env": [f"{name}={value}" for name, value in request.env.items()]}
    total = 0
    for key, texts in words.items():
        sizes = [len(text.encode()) for text in texts]
        if max(sizes, default=0) > _LONGEST_WORD:
            raise InputError(f"an argument or a variable has at most {_LONGEST_WORD:,} bytes", key)
        if (total := total + sum(sizes) + _WORD_OVERHEAD * len(sizes)) > _LARGEST_PROGRAM:
            cause = (
                f"the command and its variables take {total:,} bytes, and the limit is {_LARGEST_PROGRAM:,}"
            )
            raise InputError(f"{cause}; put large values in a file", key)


def check_locality(requests: Iterable[Request], changed: Collection[str]) -> None:
    """Among waiting requests with one priority and allocation_id, of which one is named in `changed`."""
    groups = defaultdict(list)
    for request in requests:
        if request.pending:
            groups[request.priority, request.allocation_id].append(request)
    for group in groups.values():
        strict = [request for request in group if not request.relax_locality]
        if not strict or not any(request.name in changed for request in group):
            continue
        if relaxed := next((request for request in group if request.relax_locality), None):
            raise _conflict(strict[0], "has strict locality", relaxed, "relaxed")
        hosts = (host for request in strict for host in request.hosts)
        rack_of = dict(having(Node.objects.values_list("name", "rack"), "name", hosts))
        naming = {rack: request for request in strict for rack in request.racks}
        for request in strict:
            for host in request.hosts:
                if (rack := rack_of.get(host, DEFAULT_RACK)) in naming and rack not in request.racks:
                    raise _conflict(
                        request, f"is strict on {host} alone", naming[rack], f"strict on its rack {rack}"
                    )


def _conflict(first: Request, does: str, second: Request, is_: str) -> InputError:
    return InputError(
        f"request '{first.name}' {does} and request '{second.name}' is {is_}, both at priority {first.priority} "
        f"and allocation_id {first.allocation_id}; give one another priority or allocation_id"
    )
