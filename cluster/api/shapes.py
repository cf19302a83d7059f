"""The shapes of answers, for the OpenAPI schema. The tests check real answers against them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, RootModel

from cluster.queries.codes import Verdict, ViolationCode
from cluster.schema.inventory import LabelSpec, NodeFields
from cluster.schema.queues import QueueSpec
from cluster.schema.work import DependencySpec, RequestSpec

Amounts = dict[str, float]


class Error(BaseModel):
    detail: str


class NameMap(RootModel[dict[str, list[str]]]):
    pass


class Node(NodeFields):
    used: Amounts
    has_agent: bool
    fault: str


class Label(LabelSpec):
    node_count: int


class Share(BaseModel):
    path: str
    used: Amounts
    fair_share: Amounts
    dominant_resource: str | None
    dominant_share: float


class Queue(QueueSpec, Share):
    reach: Amounts
    used_by_label: dict[str, Amounts]


class Request(RequestSpec):
    """`command`, `script`, `env`, `workdir` and the output files are given only to the owner and to operators."""

    id: int
    application: str
    application_id: int
    live: int
    pending: int
    failures: int
    waiting_since: datetime | None
    verdict: Verdict | Literal[""]
    summary: str
    expected_start: datetime | None


class Application(BaseModel):
    id: int
    name: str
    owner: str
    queue: str | None
    priority: int
    tags: list[str]
    preemptable: bool
    preempts: bool
    idempotency_key: str | None
    not_before: datetime | None
    after: list[DependencySpec]
    gang: bool
    reason: str
    notify: Literal["ended", "failed"] | None
    notify_to: list[str] = []
    state: Literal["pending", "running", "completed", "failed", "killed"]
    submitted_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    requests: list[Request]


class Placed(BaseModel):
    id: int
    application: str
    request: str
    node: str
    state: Literal["starting", "running", "stopping", "completed", "failed", "killed", "preempted", "lost"]
    index: int | None
    devices: dict[str, list[int]]
    locality: str
    reason: str


class Container(Placed):
    application_id: int
    request_id: int
    resources: Amounts
    exit_code: int | None
    moving: bool
    started_at: datetime
    ends_at: datetime | None
    ended_at: datetime | None


class Breach(BaseModel):
    code: ViolationCode
    application: str | None
    request: str | None
    node: str
    container: int | None
    summary: str


class Violation(Breach):
    id: int
    since: datetime
    cause_id: int | None


class Edit(BaseModel):
    kind: str
    name: str
    action: str
    summary: str
    before: dict[str, Any]
    after: dict[str, Any]


class Event(Edit):
    id: int
    at: datetime
    actor: str
    application_id: int | None
    cause_id: int | None


class Reason(BaseModel):
    code: str
    subject: str
    nodes: int
    detail: str
    names: list[str] = []


class Why(BaseModel):
    """With nothing waiting, `count` is 0 and `verdict` is empty."""

    application: str
    request: str
    count: int
    verdict: Verdict | Literal[""]
    summary: str
    reasons: list[Reason]
    expected_start: datetime | None
    no_estimate: str


class Fix(BaseModel):
    description: str
    starts: int
    document: dict[str, Any]


class Fixes(BaseModel):
    fixes: list[Fix]


class NodeUse(BaseModel):
    name: str
    rack: str
    state: str
    labels: list[str]
    capacity: Amounts
    used: Amounts


class Report(BaseModel):
    containers: list[Placed]
    pending: list[Why]
    violations: list[Breach]
    queues: list[Share]
    nodes: list[NodeUse]


class Edits(BaseModel):
    changes: list[Edit]
    warnings: list[str] = []


class Effects(BaseModel):
    started: list[Placed]
    stopped: list[Placed]
    stranded: list[Why]
    violations_appearing: list[Breach]
    violations_clearing: list[Breach]
    seconds: float
    is_whole: bool
    on_resuming: bool


class Preview(Edits):
    """The answer to a dry run."""

    report: Report
    effects: Effects
    omitted: dict[str, int]


class Caller(BaseModel):
    name: str
    email: str
    server_sends_mail: bool


class Headroom(BaseModel):
    """Of the leaf, under the queue that was asked about, that has most."""

    queue: str
    nodes: int
    free: Amounts
    fits: int | None


class Used(BaseModel):
    name: str
    hours: dict[str, float]


class Usage(BaseModel):
    by: str
    since: datetime
    until: datetime
    results: list[Used]
