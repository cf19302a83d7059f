"""What is free, stranded and waited for, on the nodes of each model or label."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import scheduler
from cluster.models import Label
from cluster.queries.engine.follower import following
from cluster.queries.inventory.occupancy import in_order
from cluster.queries.planning.node_kinds import model_key
from scheduler.language.errors import InputError, nearest, shown
from scheduler.language.labels import key_of
from scheduler.language.resources import GPU, UNIT, Amounts, parse_amounts, parse_size

EVERY_LABEL = "*"
_SIZES = 6


class Size(NamedTuple):
    amounts: Amounts
    waiting: int
    supply: scheduler.Supply


class Standing(NamedTuple):
    kind: str
    """GPUs, or on a cluster that has none, cores."""
    size: Amounts
    by: str
    keys: list[str]
    stranding: scheduler.Stranding
    sizes: list[Size]
    """Those that wait, or failing that, those that run."""


def standing(now: datetime, size: Mapping[str, object], by: str = "") -> Standing | None:
    """`size` is as people write it; with none, the one most waited for. None if no node offers anything."""
    amounts, labels = (
        parse_size(size) if parse_amounts(size) else {},
        list(Label.objects.values_list("name", flat=True)),
    )
    keys = sorted({key_of(label) for label in labels if "=" in label})
    if by and by not in (EVERY_LABEL, *keys):
        raise InputError(f"no label has the key {shown(by)} and a value{nearest(by, keys)}", "by")
    by = by or model_key(labels) or EVERY_LABEL
    with following() as kept, kept.engine.outlook(now.timestamp()) as outlook:
        nodes = kept.engine.records.layout.nodes
        offered = in_order(kind for node in nodes if node.state != "lost" for kind in node.capacity)
        if not offered:
            return None
        kind = GPU if GPU in offered else offered[0]
        common = outlook.common_sizes(kind, _SIZES)
        amounts = {kind: UNIT, **(amounts or (common[0][0] if common else {}))}
        grouped = [label for label in labels if by in (EVERY_LABEL, key_of(label))]
        sizes = [Size(each, waiting, outlook.stranding(kind, each).whole) for each, waiting in common]
        return Standing(kind, amounts, by, keys, outlook.stranding(kind, amounts, grouped), sizes)
