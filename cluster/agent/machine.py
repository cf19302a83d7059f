"""What this machine has to offer."""

import logging
import os
import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pynvml

_MIB = 1024 * 1024
_MAKERS_WORDS = ("NVIDIA", "Tesla", "GeForce")
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpus:
    names: list[str] = field(default_factory=list)
    """As CUDA_VISIBLE_DEVICES takes them."""
    labels: list[str] = field(default_factory=list)


def cores(root: Path = Path("/")) -> float:
    limits: list[float] = [
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ]
    for group in _cgroups(root, "cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(
            group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"
        )
        if quota:
            limits.append(quota[0] / quota[1])
    return round(min(limits), 3)


def mebibytes(root: Path = Path("/")) -> int:
    limits = [psutil.virtual_memory().total]
    for group in _cgroups(root, "memory"):
        limits += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(limits) // _MIB


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and its ancestors, of either version: the tightest limit among them holds."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """Empty where there is no limit, which is written "max" or -1."""
    try:
        words = [word for file in files for word in file.read_text().split()]
    except OSError:
        return []
    return list(map(int, words)) if all(word.isdecimal() for word in words) else []


def platform_labels() -> list[str]:
    return [f"os={platform.system().lower()}", f"arch={platform.machine().lower()}"]


def gpus() -> Gpus:
    """NVIDIA's devices, less any that the agent's own CUDA_VISIBLE_DEVICES leaves out."""
    try:
        pynvml.nvmlInit()
        try:
            return _ask_nvml()
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value != pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            logger.warning("No GPU is offered, since NVML says: %s", error)
        return Gpus()


def _ask_nvml() -> Gpus:
    handles = {str(n): pynvml.nvmlDeviceGetHandleByIndex(n) for n in range(pynvml.nvmlDeviceGetCount())}
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        known = handles | {pynvml.nvmlDeviceGetUUID(handle): handle for handle in handles.values()}
        handles = {name: known[name] for name in map(str.strip, visible.split(",")) if name in known}
    if not handles:
        return Gpus()
    cuda = pynvml.nvmlSystemGetCudaDriverVersion()
    memory = min(pynvml.nvmlDeviceGetMemoryInfo(handle).total for handle in handles.values())
    labels = [f"cuda={cuda // 1000}.{cuda % 1000 // 10}", f"gpu_memory={memory // _MIB}"]
    models = {model_of(pynvml.nvmlDeviceGetName(handle)) for handle in handles.values()}
    return Gpus(list(handles), [*labels, f"model={models.pop() if len(models) == 1 else 'mixed'}"])


def model_of(product: str) -> str:
    """ "NVIDIA A100-SXM4-80GB" is an A100, and "NVIDIA GeForce RTX 4090" an RTX-4090."""
    words = [word for word in re.findall("[A-Za-z0-9]+", product) if word not in _MAKERS_WORDS]
    data_centre = words and re.fullmatch("[A-Z]{1,2}[0-9]+[A-Z]?", words[0])
    return words[0] if data_centre else "-".join(words) or "unknown"
