"""A ResourceManager's responses about labels."""

from collections import defaultdict
from collections.abc import Iterator

from cluster.formats.draft import Draft, given
from cluster.formats.syntax.records import Record
from cluster.schema.yarn_ids import host_of
from scheduler.language.errors import at

WRAPPERS = ("nodeLabelsInfo", "nodeToLabelsInfo", "labelsToNodesInfo")
KEYS = (*WRAPPERS, "nodeLabelInfo", "nodeLabels", "nodeToLabels", "labelsToNodes")


def partition_label(name: str) -> str:
    """Nothing, for YARN's spellings of the default partition."""
    return "" if name in ("<DEFAULT_PARTITION>", "<Not set>") else name


def read(response: Record, draft: Draft) -> None:
    response = next((response.record(key) for key in WRAPPERS if key in response), response)
    _declared(response, draft)
    # Port 0 stands for the whole host; the labels of a node manager's own port come before those.
    own: defaultdict[str, list[str]] = defaultdict(list)
    host_wide: defaultdict[str, list[str]] = defaultdict(list)
    for node_id, labels in _assignments(response, draft):
        (host_wide if node_id.endswith(":0") else own)[host_of(node_id)] += labels
    for host, labels in (host_wide | own).items():
        with at(host[:60]):
            draft.node({"name": host, "labels": labels})


def _assignments(response: Record, draft: Draft) -> Iterator[tuple[str, list[str]]]:
    for entry in response.unwrapped("nodeToLabels", "entry"):
        if "nodeId" in entry:
            yield entry.text("nodeId"), entry.texts("nodeLabels") + entry.texts("labels")
        else:
            yield entry.required("key"), _declared(entry.record("value"), draft)
    for entry in response.unwrapped("labelsToNodes", "entry"):
        if label := _declare(entry.record("key"), draft):
            yield from ((node_id, [label]) for node_id in entry.record("value").texts("nodes"))


def _declared(holder: Record, draft: Draft) -> list[str]:
    """Before Hadoop 2.8, labels were bare names."""
    names = holder.texts("nodeLabels")
    for name in names:
        draft.label(name)
    return names + [name for label in holder.records("nodeLabelInfo") if (name := _declare(label, draft))]


def _declare(label: Record, draft: Draft) -> str:
    name, exclusive = partition_label(label.required("name")), label.flag("exclusivity")
    if name:
        with at(label.place):
            draft.label(name, **given(exclusive=exclusive))
    return name
