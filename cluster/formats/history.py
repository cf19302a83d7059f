"""Jobs that once ran somewhere, as applications for `simulate`. The readers of logs share it."""

from collections import defaultdict
from typing import NamedTuple

from cluster.formats.draft import Draft, Entry, given
from cluster.formats.limits import MAX_LOGGED_JOBS
from scheduler.language.errors import InputError, at
from scheduler.language.limits import MAX_GANG, MAX_SECONDS


class Job(NamedTuple):
    """A gang of `width` containers. Times are in seconds."""

    line: int
    id: str
    owner: str
    submitted: float
    ran: float
    limit: float | None
    width: int
    size: Entry
    queue: str | None = None
    label_expression: str | None = None
    is_spread: bool = False
    """Each container needs a node of its own."""


class History:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._ids: set[str] = set()
        self._unusable: defaultdict[str, list[int]] = defaultdict(list)
        self._overruns = 0
        draft.hints.is_history = True

    def leave_out(self, line: int, because: str) -> None:
        self._unusable[because].append(line)

    def add(self, job: Job) -> None:
        if job.width > MAX_GANG:
            return self.leave_out(job.line, f"wider than a gang's limit of {MAX_GANG:,}")
        if max(job.submitted, job.ran) > MAX_SECONDS:
            return self.leave_out(job.line, "with a time past the limit of 10 years")
        if job.id in self._ids:
            return self.leave_out(job.line, "with the id of an earlier job")
        self._ids.add(job.id)
        limit = job.limit if job.limit and 0 < job.limit <= MAX_SECONDS else None
        ran = min(job.ran, limit or job.ran)
        self._overruns += ran < job.ran
        request = given(count=job.width, resources=job.size, gang=True, duration=limit, runs_for=ran)
        if job.label_expression:
            request["label_expression"] = job.label_expression
        if job.is_spread:
            request |= {"tags": ["member"], "constraint": "NOTIN,NODE,member"}
        entry = given(name=f"job-{job.id}", owner=job.owner, queue=job.queue, not_before=job.submitted)
        with at(f"line {job.line}"):
            return self._draft.application(entry | {"requests": [request]})

    def finish(self) -> None:
        causes = "; ".join(
            f"{len(lines):,} {because} (first at line {min(lines)})"
            for because, lines in self._unusable.items()
        )
        if not self._ids:
            raise InputError(f"no job can be used: {causes}" if causes else "the log has no jobs")
        if unusable := sum(map(len, self._unusable.values())):
            total = unusable + len(self._ids)
            self._draft.warn(f"{unusable:,} of {total:,} jobs cannot be used, and are left out: {causes}")
        if self._overruns:
            self._draft.warn(f"jobs that ran past their limit, and here end at it: {self._overruns:,}")


def check_job_count(count: int) -> None:
    if count > MAX_LOGGED_JOBS:
        raise InputError(f"more than the limit of {MAX_LOGGED_JOBS:,} jobs; take a shorter period")
