"""From the server's word to the arguments and environment of a process."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cluster.agent.folder import MARK
from cluster.agent.protocol import Launch

INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_RUNTIME_DIR")
"""All that a container gets of the agent's environment, which holds the token and may hold other secrets."""
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
"""In a wrapper. `${NAME}` is left for a shell."""
PLACEHOLDERS = ("key", "folder", "cpu", "cpu_percent", "memory", "gpus")
_SCRIPT = ".treadle-command"


@dataclass(frozen=True)
class Launcher:
    capacity: Mapping[str, float] = field(default_factory=dict)
    gpus: Sequence[str] = ()
    """What CUDA calls each device, where that is not its number."""
    wrapper: Sequence[str] = ()
    inherited: Sequence[str] = INHERITED

    def order(self, launch: Launch, work: Path, grace: float) -> dict[str, Any]:
        """What the keeper needs to know."""
        arguments = ["/bin/sh", "-c", launch.command] if isinstance(launch.command, str) else launch.command
        devices = ",".join(self.gpus[n] if n < len(self.gpus) else str(n) for n in launch.gpus)
        base = {name: os.environ[name] for name in self.inherited if name in os.environ}
        ours = {MARK: str(work), "CUDA_VISIBLE_DEVICES": devices, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        env = {"PYTHONUNBUFFERED": "1"} | launch.env | ours
        if self.wrapper:
            # The request's variables apply inside the wrapper only: PATH or LD_PRELOAD would lead round it.
            assignments = [f"{name}={value}" for name, value in env.items()]
            (work / _SCRIPT).write_text(f"exec env -- {shlex.join([*assignments, *arguments])}\n", "utf-8")
            arguments, env = [*self._wrapper(launch, work, devices), "/bin/sh", str(work / _SCRIPT)], ours
        limits = {"duration": launch.duration, "memory": launch.resources.get("memory"), "grace": grace}
        return {"arguments": arguments, "env": base | env, **limits}

    def _wrapper(self, launch: Launch, work: Path, devices: str) -> list[str]:
        amounts = {"cpu": 0.0, "memory": 0.0, **self.capacity, **launch.resources}
        values = {
            "key": work.parent.name,
            "folder": str(work),
            "cpu": f"{amounts['cpu']:g}",
            "cpu_percent": f"{amounts['cpu'] * 100:.0f}",
            "memory": f"{amounts['memory']:.0f}",
            "gpus": devices,
        }
        return [PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self.wrapper]
