"""Every node as a small square, by rack. Built as text: a template would take longer than the rest of the page."""

import math
from html import escape
from urllib.parse import quote

from django.utils.safestring import SafeString, mark_safe

from cluster.dashboard.guard import address
from cluster.queries.inventory.occupancy import Tile, racks

_DENSE_FROM = 1000
_WIDE_FROM = 65


def rack_map() -> SafeString:
    by_rack, nodes = racks(), address("nodes")
    blocks = "".join(
        f'<div class="rack{" wide" * (len(tiles) >= _WIDE_FROM)}">'
        f'<a href="{nodes}?rack={quote(rack)}">{escape(rack)}</a><p>{"".join(map(_tile, tiles))}</p></div>'
        for rack, tiles in by_rack.items()
    )
    dense = " dense" * (sum(map(len, by_rack.values())) >= _DENSE_FROM)
    return mark_safe(blocks and f'<div class="map{dense}" data-nodes="{nodes}">{blocks}</div>')


def _tile(tile: Tile) -> str:
    active = tile.state == "active"
    look = f"l{5 if tile.load >= 1 else math.ceil(tile.load * 4)}" if active else escape(tile.state)
    told = f"{tile.load:.0%}" if active else look
    return f'<i id=n{tile.id} class={look} title="{escape(tile.name)}: {told}"></i>'
