"""The tables that `sinfo` prints, in its own formats or with the columns that somebody chose."""

import re
from itertools import chain

from cluster.formats.draft import Draft
from cluster.formats.slurm.listings import Listing
from cluster.formats.slurm.nodes import Node, state_of
from cluster.formats.slurm.partitions import Partition, queue_state
from cluster.formats.slurm.settings import NOTHING, listed, whole_number
from cluster.formats.slurm.site import Site
from scheduler.language.errors import InputError, at, shown

_HEADINGS = {
    "names": ("nodelist", "hostnames"),
    "cpu": ("cpus", "cpus(a/i/o/t)", "s:c:t"),
    "features": ("avail_features", "features", "avail_fe", "active_features"),
    **{heading: (heading,) for heading in ("memory", "gres", "partition", "avail", "state", "nodes")},
}
"""What each gives, and its headings, the best first."""
_OTHER_HEADINGS = (
    "timelimit",
    "reason",
    "user",
    "timestamp",
    "weight",
    "groups",
    "root",
    "sockets",
    "cores",
    "threads",
)
_WITH_SPACES = ("reason", "comment", "extra")
_WITH_COMMAS = ("gres", "avail_features", "features", "nodelist")
_ADVICE = 'save it with: sinfo -N -o "%N %P %T %c %m %f %G"'


def is_header(columns: list[str]) -> bool:
    shown_here = _meanings(columns)
    if "names" not in shown_here or len(shown_here) < 2 or "jobid" in columns:
        return False
    known = {*chain(*_HEADINGS.values()), *_OTHER_HEADINGS}
    return 2 * sum(column in known or "_" in column for column in columns) > len(columns)


def read(listing: Listing, draft: Draft) -> None:
    site, meanings = Site(draft), _meanings(listing.columns)
    for number, cells in listing.rows(draft):
        with at(place := f"line {number}"):
            cells = _fitted(listing, cells)
            row = {meaning: cells[listing.columns.index(heading)] for meaning, heading in meanings.items()}
            names = site.hosts.expand(row["names"]) if row["names"].lower() not in NOTHING else []
            if row.get("nodes", "").isdecimal() and row["nodes"] != str(len(names)):
                raise InputError(f"it counts {shown(row['nodes'])} nodes and names {len(names)}; {_ADVICE}")
            if names:
                _mind_cut_cells(listing, meanings, row, draft)
                site.add_nodes(names, _node(row, meanings, len(names)), place, may_repeat=True)
            if name := row.get("partition", "").removesuffix("*"):
                partition = site.partitions.setdefault(name, Partition(place))
                partition.nodes.update(names)
                partition.is_default |= row["partition"].endswith("*")
                if "avail" in row:
                    partition.keys["state"] = queue_state(row["avail"])
    if not site.nodes:
        raise InputError("the table names no nodes")
    draft.leave_out(
        "columns", (each.upper() for each in listing.columns if each and each not in meanings.values())
    )
    if "cpu" not in meanings:
        draft.warn(f"it does not show the nodes' sizes; for those, {_ADVICE}")
    site.finish()


def _meanings(columns: list[str]) -> dict[str, str]:
    found = (
        (meaning, [each for each in headings if each in columns]) for meaning, headings in _HEADINGS.items()
    )
    return {meaning: headings[0] for meaning, headings in found if headings}


def _fitted(listing: Listing, cells: list[str]) -> list[str]:
    columns = listing.columns
    if len(cells) == len(columns) - 1 and columns[-1] in ("nodelist", "reason", ""):
        return [*cells, ""]  # a partition with no nodes
    roomy = _WITH_COMMAS if listing.separator == "," else _WITH_SPACES
    if len(cells) > len(columns) and len(texts := [each for each in roomy if each in columns]) == 1:
        return listing.joined(cells, texts[0])
    if len(cells) != len(columns):
        raise InputError(f"it has {len(cells)} cells under {len(columns)} headings; {_ADVICE}")
    return cells


def _mind_cut_cells(listing: Listing, meanings: dict[str, str], row: dict[str, str], draft: Draft) -> None:
    """sinfo cuts a cell to its column's width, and leaves no mark."""
    if listing.separator:
        return
    is_long_format = "s:c:t" in listing.columns and len(meanings.get("features", "")) == 8
    if is_long_format and len(row["features"]) == 8:
        row["features"] = row["features"].rpartition(",")[0]
        draft.warn(
            f"sinfo cuts features to 8 characters, so any that reach that width are left out; {_ADVICE}"
        )
    for meaning in row.keys() & {"names", "features", "gres"}:
        padded = re.search(rf"(?<!\S){meanings[meaning]} {{2,}}(?=\S)", listing.header.lower())
        if padded and len(row[meaning]) == len(padded[0]) - 1:
            draft.warn(f"cells that fill the column {meanings[meaning].upper()} may be cut short; {_ADVICE}")


def _node(row: dict[str, str], meanings: dict[str, str], count: int) -> Node:
    amounts: dict[str, int] = {}
    for kind in ("cpu", "memory"):
        if kind in row:
            with at(meanings[kind].upper()):
                amounts[kind] = _amount(row[kind], meanings[kind], count)
    features = tuple(listed(row["features"])) if "features" in row else None
    return Node(amounts, row.get("gres"), features, state_of(row["state"]) if "state" in row else None)


def _amount(cell: str, heading: str, nodes: int) -> int:
    if heading == "s:c:t" and "+" not in cell and cell.count(":") == 2:
        sockets, cores, threads = map(whole_number, cell.split(":"))
        return sockets * cores * threads
    is_sum = heading == "cpus(a/i/o/t)"
    if "+" in cell or (is_sum and nodes > 1):
        raise InputError(f"{shown(cell)} stands for several nodes that may differ; {_ADVICE}")
    return whole_number(cell.rpartition("/")[2] if is_sum else cell)
