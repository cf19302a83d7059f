"""The one exchange between an agent and the server. Each side states all it knows, never a difference."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cluster.agent.streams import TAIL, Stream

Key = Annotated[str, Field(pattern=r"^[0-9]{1,19}-[0-9a-f]{1,16}$")]
"""A container's id and the moment of its placing, so that another database's container 7 is not taken for it."""
Position = Annotated[int, Field(ge=0, le=2**62)]


class Machine(BaseModel):
    """Amounts and labels are written as in the cluster document."""

    resources: dict[str, int | float | str]
    labels: list[str] = Field(default=[], max_length=100)
    rack: str | None = None


class OutputChunk(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    start: Position = Field(description="How many bytes of the stream came before.")
    data: bytes = Field(max_length=TAIL, description="In URL-safe base64.")


class ProcessReport(BaseModel):
    """`stopped` means that the agent ended it on request, whatever its exit code."""

    key: Key
    status: Literal["running", "completed", "failed", "stopped", "lost"]
    exit_code: int | None = Field(default=None, ge=0, le=255)
    reason: str = Field(default="", max_length=1000, pattern=r"^[^\x00]*$")
    output: dict[Stream, OutputChunk] = {}


class Heartbeat(BaseModel):
    node: str
    identity: str = Field(pattern="^[0-9a-f]{1,64}$", description="Of the agent's work folder.")
    sequence: Position = Field(description="Rises with every heartbeat, so that a late one can be told.")
    machine: Machine
    processes: list[ProcessReport] = Field(default=[], max_length=100_000)


class Launch(BaseModel):
    command: str | list[str]
    env: dict[str, str]
    resources: dict[str, float] = Field(description="Cores, MiB and counts.")
    gpus: list[int]
    duration: float | None


class Assignment(BaseModel):
    key: Key
    stop: bool = False
    launch: Launch | None = Field(default=None, description="Given until the agent reports the process.")


class HeartbeatReply(BaseModel):
    """A process that is not among `assignments` is no longer wanted, and its end need not be reported again."""

    sequence: int = Field(description="Above the heartbeat's own if that came too late to be acted on.")
    interval: float = Field(description="Seconds until the next heartbeat is due.")
    grace: float = Field(description="Seconds between SIGTERM and SIGKILL.")
    assignments: list[Assignment]
    warnings: list[str] = []
