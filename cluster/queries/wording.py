"""Values as people write and read them: `18Gi` for 18432, `2h` for 7200, a moment by the clock."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone

_AMOUNTS = {"resources", "min", "max", "max_container", "user_max", "label_quotas"}
_MOMENTS = {"drain_deadline", "not_before", "start", "end"}
_LENGTHS = {
    "duration", "runs_for", "host_wait", "rack_wait", "hold_wait", "ageing", "usage_half_life", "preemption_wait",
    "preemption_grace",
}  # fmt: skip


def clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"


def time_unit(seconds: float) -> tuple[str, int]:
    units = ("d", 86_400), ("h", 3600), ("min", 60)
    return next(
        ((name, size) for name, size in units if seconds >= (2 if name == "d" else 1) * size), ("s", 1)
    )


def length(seconds: float) -> str:
    """Rounded for reading: 40 s, 12 min, 1.5 h, 30 h, 2.5 d."""
    name, size = time_unit(seconds)
    amount = max(seconds, 0) / size
    return f"{amount:,.{int(size > 60 and amount < 10)}f}".removesuffix(".0") + f" {name}"


def title_of(kind: str) -> str:
    """Of a resource type."""
    return {"cpu": "CPU", "gpu": "GPU", "memory": "Memory"}.get(kind, kind)


def hours_of(kind: str) -> tuple[str, int]:
    """The unit in which use of this type is shown, and how many of the type's own hours make one."""
    return ("GiB-hours", 1024) if kind == "memory" else (f"{title_of(kind)}-hours", 1)


def with_units(key: str, value: Any) -> Any:
    """A document reads the result as exactly the same value."""
    if key in _LENGTHS and isinstance(value, int | float):
        return _exact_length(value)
    return _amounts(value) if key in _AMOUNTS else value


def worded(key: str, value: Any) -> str:
    if key in _MOMENTS and value and isinstance(value, str):
        return clock(datetime.fromisoformat(value))
    return _flowing(with_units(key, value))


def _exact_length(seconds: float) -> str:
    if seconds % 1 or not seconds:
        return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"
    parts, left = [], int(seconds)
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)):
        whole, left = divmod(left, size)
        parts += [f"{whole}{unit}"] * bool(whole)
    return "".join(parts)


def _amounts(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {
        name: _memory(each) if name == "memory" and isinstance(each, int | float) else _amounts(each)
        for name, each in value.items()
    }


def _memory(mebibytes: float) -> str | int:
    for unit, size in (("Ti", 1024**2), ("Gi", 1024)):
        if mebibytes >= size and not mebibytes * 4 % size:
            return f"{mebibytes / size:.2f}".rstrip("0").rstrip(".") + unit
    return f"{mebibytes}Mi" if mebibytes else 0


def _flowing(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{name}: {_flowing(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flowing, value)) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "none" if value in (None, "") else str(value)
