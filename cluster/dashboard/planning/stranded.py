"""The planning page: what is free, what strands it, and who waits for it."""

from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.text import get_text_list

import scheduler
from cluster.dashboard.guard import Visit, address
from cluster.dashboard.planning.replays import latest_replays
from cluster.dashboard.widgets import amount
from cluster.queries.callers.rationing import take_turn
from cluster.queries.inventory.occupancy import in_order
from cluster.queries.planning.supply import EVERY_LABEL, Standing, standing
from scheduler.language.errors import InputError
from scheduler.language.resources import GPU, UNIT, Amounts, describe_amount, number

_FIELDS = {GPU: "GPUs", "cpu": "Cores", "memory": "Memory"}
_NOUNS = {GPU: "GPU", "cpu": "core"}
_HELD = "Held for waiting work", "in room that is held for work that waits", "held"
_PATTERNS = {("cpu",): "cores", ("memory",): "memory", ("cpu", "memory"): "both", (): "closed"}


class Part(NamedTuple):
    """Of what is free."""

    title: str
    clause: str
    pattern: str
    amount: str
    width: str


def planning(request: Visit) -> HttpResponse:
    take_turn(request)
    typed = {kind: request.GET.get(kind, "").strip() for kind in _FIELDS}
    others = {
        key.removeprefix("other."): value for key, value in request.GET.items() if key.startswith("other.")
    }
    context: dict[str, Any] = {"replays": latest_replays()}
    try:
        given = {kind: text for kind, text in (others | typed).items() if text}
        found = standing(timezone.now(), given, request.GET.get("by", ""))
    except InputError as error:
        context |= {"refusal": error, "fields": [(kind, _FIELDS[kind], typed[kind]) for kind in _FIELDS]}
        return render(request, "console/planning/stranded.html", context, status=400)
    return render(request, "console/planning/stranded.html", context | (_context(found) if found else {}))


def _context(found: Standing) -> dict[str, Any]:
    kind, whole, written = found.kind, found.stranding.whole, _written(found.size)
    groups = sorted(found.stranding.by_label.items(), key=lambda each: (-each[1].wanted_here, -each[1].free))
    widest = max(supply.free for _, supply in groups)
    is_by_key = found.by != EVERY_LABEL
    return {
        "standing": found,
        "noun": f"{_NOUNS[kind]}s" if kind in _NOUNS else kind,
        "size": _worded(found.size),
        "fields": [(k, title, written.get(k, "")) for k, title in _FIELDS.items() if k != GPU or kind == GPU]
        + [
            (name, name.removeprefix("other."), text) for name, text in written.items() if name not in _FIELDS
        ],
        "whole": _row(found, whole, whole.free),
        "groups": [
            _row(found, supply, widest)
            | {"label": label, "name": label.partition("=")[2] * is_by_key or label}
            for label, supply in groups
        ],
        "wanted_nowhere": found.stranding.wanted_nowhere and amount(found.stranding.wanted_nowhere, kind),
        "sizes": [
            {
                "words": _worded(size.amounts),
                "url": address("planning", by=found.by, **_written(size.amounts)),
                "waiting": size.waiting,
                "fits": size.supply.fits,
                "is_shown": size.amounts == found.size,
            }
            for size in found.sizes
        ],
    }


def _row(found: Standing, supply: scheduler.Supply, widest: int) -> dict[str, Any]:
    kind, usable = found.kind, supply.fits * found.size[found.kind]
    amounts = {
        "total": supply.total,
        "free": supply.free,
        "usable": usable,
        "stranded": supply.free - usable,
        "wanted_here": supply.wanted_here,
        "wanted_anywhere": supply.wanted_anywhere,
    }
    causes = [(value, _cause(found, cause)) for cause, value in supply.stranded.items()]
    causes += [(supply.held, _HELD)] * bool(supply.held)
    return {name: amount(value, kind) if value else "" for name, value in amounts.items()} | {
        "supply": supply,
        "usable_width": f"{usable / (widest or 1):.1%}",
        "causes": [
            Part(*words, amount(value, kind), f"{value / widest:.1%}")
            for value, words in sorted(causes, reverse=True)
        ],
    }


def _cause(found: Standing, cause: tuple[str, ...]) -> tuple[str, str, str]:
    """Its title, its clause in a sentence, and its pattern in a bar."""
    if not cause:
        return "Node closed", "on nodes that are cordoned, draining or faulty", "closed"
    if cause != (found.kind,):
        names = get_text_list([f"{_NOUNS[k]}s" if k in _NOUNS else k for k in in_order(cause)], "and")
        return f"Short of {names}", f"on nodes that are short of {names}", _PATTERNS.get(cause, "other")
    if found.kind == GPU and found.size[GPU] <= UNIT:
        return "Parts of shared GPUs", "in leftover parts of GPUs that other work shares", "pieces"
    return "Too few on a node", "on nodes that each have less free than it needs", "pieces"


def _worded(size: Amounts) -> str:
    def part(kind: str) -> str:
        noun = _NOUNS[kind] + "s" * (size[kind] > UNIT) if kind in _NOUNS else kind * (kind != "memory")
        return f"{describe_amount(kind, size[kind])} {noun}".strip().replace(" ", "\N{NO-BREAK SPACE}")

    return str(get_text_list([part(kind) for kind in sorted(in_order(size), key=GPU.__ne__)], "and"))


def _written(size: Amounts) -> dict[str, str]:
    """As the form's fields, exactly."""
    written = {kind if kind in _FIELDS else f"other.{kind}": str(number(size[kind])) for kind in size}
    if memory := size.get("memory"):
        written["memory"] = (
            f"{written['memory']}Mi" if memory % (1024 * UNIT) else f"{memory // 1024 // UNIT}Gi"
        )
    return written
