"""Small pieces of HTML shared by tables and templates. Every value is escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Model
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from cluster.dashboard.guard import address
from cluster.queries.inventory.occupancy import in_order
from cluster.queries.wording import clock, length
from scheduler.language.resources import describe_amount

NOTHING = mark_safe('<span class="faint">&ndash;</span>')
UNCONSIDERED = "not yet considered"
_TONES = {
    "good": ("active", "running", "completed", "placed", "created", "available"),
    "info": (
        "starting",
        "pending",
        "busy",
        "waiting",
        "updated",
        "held",
        "claimed",
        "dependency",
        "deferred",
        "throttled",
    ),
    "warn": ("cordoned", "draining", "stopping", "preempted", "quota", "constraint", "stopped", "exclusive"),
    "bad": (
        "lost",
        "faulty",
        "failed",
        "never",
        "deleted",
        "label",
        "locality",
        "reservation",
        "over_capacity",
        "over its max",
    ),
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words}


def anchor(url: str, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)


def link(row: Model | None, text: object = None) -> SafeString:
    """To the row's own page."""
    return anchor(address(str(row._meta.model_name), row.pk), text or row) if row else NOTHING


def named(kind: str, name: str) -> SafeString:
    """To the page of a node, label or queue that is known only by name."""
    return anchor(address("named", kind, name=name), name)


def badge(word: str) -> SafeString:
    text = word.replace("_", " ") or UNCONSIDERED
    return format_html('<span class="badge {}">{}</span>', _TONE_OF.get(word, "plain"), text)


def code(text: object) -> SafeString:
    return format_html("<code>{}</code>", text) if text else NOTHING


def count(number: int) -> SafeString:
    return format_html("{}", f"{number:,}") if number else NOTHING


def chips(labels: Sequence[str], most: int = 1000) -> SafeString:
    shown = format_html_join(
        " ",
        '<a class="chip" href="{}">{}</a>',
        ((address("named", "label", name=x), x) for x in labels[:most]),
    )
    return format_html("{}{}", shown, _more(len(labels) - most)) if labels else NOTHING


def some(names: Sequence[str], most: int) -> SafeString:
    return format_html("{}{}", ", ".join(names[:most]), _more(len(names) - most)) if names else NOTHING


def _more(left: int) -> str:
    return format_html(' <span class="faint">+{}</span>', f"{left:,}") if left > 0 else ""


def amount(thousandths: float, kind: str) -> str:
    """Rounded for reading; exports have the exact figure."""
    if kind != "memory" and thousandths >= 10_000:
        thousandths = round(thousandths, -3 if thousandths >= 100_000 else -2)
    return describe_amount(kind, thousandths)


def amounts(values: Mapping[str, float]) -> str:
    kinds = in_order(kind for kind in values if values[kind])
    parts = (amount(values[kind], kind) + f" {kind}" * (kind != "memory") for kind in kinds)
    return " · ".join(part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts) or NOTHING


def percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def age(moment: datetime | None, wording: str = "{}") -> SafeString:
    if moment is None:
        return NOTHING
    text = wording.format(length(abs((timezone.now() - moment).total_seconds())))
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), clock(moment), text)


def ago(moment: datetime | None) -> SafeString:
    return age(moment, "in {}" if moment and moment > timezone.now() else "{} ago")


def expected(entry: Mapping[str, Any]) -> SafeString:
    """An estimate, worded as one; or why there is none."""
    if not entry["expected_start"]:
        return format_html(
            '<span class="faint" title="No estimate: {}">not known</span>', entry["no_estimate"]
        )
    moment = datetime.fromisoformat(entry["expected_start"])
    return (
        age(moment, "in about {}")
        if (moment - timezone.now()).total_seconds() >= 1
        else format_html("{}", "about now")
    )


def meter(
    kind: str, used: float, total: float, marks: Mapping[str, float | None] | None = None, note: str = ""
) -> SafeString:
    """A bar with its figures in words. `marks` are amounts by name: min, fair or max."""
    if not total and not used:
        return NOTHING
    given = {name: value for name, value in (marks or {}).items() if value is not None}
    whole = total or used
    of = amount(total, kind)
    unit = f" {of.partition(' ')[2]}"
    figure = f"{amount(used, kind).removesuffix(unit) if used else 0} / {of}"
    told = "".join(f"; {name.replace('fair', 'fair share')} {amount(x, kind)}" for name, x in given.items())
    return format_html(
        '<span class="meter {}" role="img" aria-label="{}" title="{}"><span class="figure">{}<b>{}</b></span>'
        '<span class="track"><i class="fill" style="width:{}"></i>{}</span></span>',
        f"{note} over".strip() if used > min(total, given.get("max", total)) else note,
        *[f"{kind}: {figure}{told}{f'; {note}' * bool(note)}"] * 2,
        figure,
        percent(used / whole),
        _along(used, whole),
        format_html_join(
            "", '<i class="mark {}" style="left:{}"></i>', ((n, _along(x, whole)) for n, x in given.items())
        ),
    )


def _along(value: float, whole: float) -> str:
    return f"{min(value / whole, 1):.1%}"


def joined(parts: Iterable[Any], separator: str = ", ") -> SafeString:
    return format_html_join(separator, "{}", ((part,) for part in parts)) or NOTHING
