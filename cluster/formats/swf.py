"""Workload logs in the Parallel Workloads Archive's Standard Workload Format, version 2.2."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cluster.formats.draft import Draft
from cluster.formats.history import History, Job, check_job_count
from cluster.formats.limits import HEAD_CHARACTERS, MAX_IMPLIED_NODES
from scheduler.language.errors import InputError, at, shown

_FIELDS = 18
_NUMBER = r"[+-]?+(?:[0-9]{1,20}+(?:\.[0-9]*+)?+|\.[0-9]++)(?:[eE][+-]?+[0-9]{1,2}+)?+"
_JOB = re.compile(rf"{_NUMBER}(?:[^\S\n]++{_NUMBER}){{{_FIELDS - 1}}}(?!\S)")
_NOT_A_COMMENT = re.compile(r"^[^\S\n]*+([^;#\s].*)", re.MULTILINE)
_HEADER = re.compile(
    r"^[^\S\n]*+;[; \t]*+(MaxNodes|MaxProcs|MaxJobs|MaxRecords|UnixStartTime) *+:[ \t]*+(.*)",
    re.MULTILINE | re.IGNORECASE,
)
_PARTIAL_RUNS = (2, 3, 4)
_CANCELLED = 5
_ONE_CORE = {"cpu": 1}


class _Line(NamedTuple):
    """The fields that are used. -1 is unknown."""

    number: int
    id: int
    submitted: float
    ran: float
    processors: int
    limit: float
    status: float
    user: int
    follows: float


def is_log(text: str) -> bool:
    """It starts with a job, or with a header that has one of the format's own labels."""
    head = text[:HEAD_CHARACTERS]
    first = _NOT_A_COMMENT.search(head)
    return bool(
        (first and _JOB.match(first[1])) or _HEADER.search(head, 0, first.start() if first else len(head))
    )


def read(text: str, draft: Draft) -> None:
    check_job_count(sum(1 for _ in _NOT_A_COMMENT.finditer(text)))
    history, lines = History(draft), _whole_jobs(list(_lines(text)))
    for line in lines:
        if line.submitted < 0:
            history.leave_out(line.number, "with no submission time")
        elif line.status == _CANCELLED and line.ran <= 0:
            history.leave_out(line.number, "cancelled before they started")
        elif line.ran < 0:
            history.leave_out(line.number, "with no run time")
        elif line.processors < 1:
            history.leave_out(line.number, "with no processors")
        else:
            owner = f"user-{line.user if line.user >= 0 else 'unknown'}"
            times = line.submitted, line.ran, line.limit
            history.add(Job(line.number, str(line.id), owner, *times, line.processors, _ONE_CORE))
    history.finish()
    if following := sum(line.follows > 0 for line in lines):
        draft.warn(f"jobs that follow another, and here are submitted at their logged time: {following:,}")
    _add_machine(text, [line.processors for line in lines], draft)


def _lines(text: str) -> Iterator[_Line]:
    number, position = 1, 0
    for found in _NOT_A_COMMENT.finditer(text):
        number, position = number + text.count("\n", position, found.start()), found.start()
        if not (job := _JOB.match(found[1])):
            raise _refusal(found[1], f"line {number}")
        if (rest := found[1][job.end() :].strip()) and not rest.startswith(";"):
            raise InputError(
                f"a job has {_FIELDS} numbers, and here {shown(rest)} follows them", f"line {number}"
            )
        id_, submitted, _, ran, got, _, _, asked, limit, _, status, user, *_, follows, _ = map(
            float, job[0].split()
        )
        processors = int(asked if asked > 0 else got)
        yield _Line(number, int(id_), submitted, ran, processors, limit, status, int(user), follows)


def _refusal(line: str, place: str) -> InputError:
    words = line.split(maxsplit=_FIELDS)[:_FIELDS]
    for field, word in enumerate(words, start=1):
        if not re.fullmatch(_NUMBER, word):
            hint = f"a job is {_FIELDS} numbers divided by spaces, and a comment starts with ';'"
            return InputError(f"{shown(word)} is not a number: {hint}", place, f"field {field}")
    return InputError(f"a job has {_FIELDS} numbers, not {len(words)}; write -1 for what is unknown", place)


def _whole_jobs(lines: list[_Line]) -> list[_Line]:
    """A job that was swapped out has a line for each of its runs, and may have one for the whole too."""
    whole = [line for line in lines if line.status not in _PARTIAL_RUNS]
    summed_up = {line.id for line in whole}
    joined: dict[int, _Line] = {}
    for line in lines:
        if line.id not in summed_up:
            earlier = joined.get(line.id)
            joined[line.id] = earlier._replace(ran=earlier.ran + max(line.ran, 0)) if earlier else line
    return sorted([*whole, *joined.values()])


def _add_machine(text: str, widths: list[int], draft: Draft) -> None:
    header = {label.lower(): value for label, value in _HEADER.findall(text[:HEAD_CHARACTERS])}
    nodes, processors = (_total(label, header.get(label.lower(), "")) for label in ("MaxNodes", "MaxProcs"))
    if not nodes and not processors:
        processors = min(max(widths), MAX_IMPLIED_NODES)
        draft.warn(
            "the header has no MaxProcs or MaxNodes, so unless another file gives nodes, "
            f"the machine is as wide as the widest job: {processors:,}"
        )
    processors = processors or nodes
    nodes = min(nodes or processors, processors)
    if nodes > MAX_IMPLIED_NODES:
        raise InputError(f"its machine has more than the limit of {MAX_IMPLIED_NODES:,} nodes", "the header")
    if too_wide := sum(width > processors for width in widths):
        draft.warn(f"jobs that are wider than the header's {processors:,} processors: {too_wide:,}")
    cores, with_one_more = divmod(processors, nodes)
    draft.hints.has_stand_in_nodes = True
    with at("the header"):
        for index in range(nodes):
            name = f"node-{index + 1:0{len(str(nodes))}}"
            draft.node({"name": name, "resources": {"cpu": cores + (index < with_one_more)}})


def _total(label: str, value: str) -> int:
    """The sizes of partitions may follow it, in parentheses. 0 is unknown."""
    if not (found := re.fullmatch(r"(-1|[0-9]{1,12})?\s*+(?:[(a-zA-Z].*)?", value)):
        raise InputError(f"expected a whole number, not {shown(value)}", "the header", label)
    return max(int(found[1] or 0), 0)
