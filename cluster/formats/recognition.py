"""Tells from a file's content what kind it is, and hands it to that kind's reader."""

import re
from collections.abc import Callable
from typing import Any

from cluster.formats import alibaba, inventory, inventory_columns, swf
from cluster.formats.draft import Draft
from cluster.formats.kubernetes import saved
from cluster.formats.slurm import recognition as slurm
from cluster.formats.syntax.compression import unzipped
from cluster.formats.syntax.json_values import parse_json
from cluster.formats.syntax.records import Record
from cluster.formats.syntax.tables import Table, find_csv_table
from cluster.formats.syntax.text import decode
from cluster.formats.syntax.xml_elements import Element, parse_xml
from cluster.formats.syntax.yaml_values import parse_yaml
from cluster.formats.yarn import node_labels, properties, resource_types, sls, topology, yarnfile
from cluster.formats.yarn.resource_manager import rest_applications, rest_labels, rest_nodes, rest_scheduler
from cluster.formats.yarn.schedulers import capacity_scheduler, fair_rules, fair_scheduler
from cluster.schema.document import Scenario
from scheduler.language.errors import InputError, shown

_FIRST_LINE = re.compile(r"^[^\S\n]*+([^#\s].*)", re.MULTILINE)
_JSON_START = re.compile(r'\s*+(\{\s*+"|\[\s*+[\[{"\]])')
_SECTIONS = "|".join(Scenario.model_fields)
_SECTION = re.compile(rf"""---(\s|$)|%YAML|\{{|["']?({_SECTIONS}|apiVersion)["']? *:(\s|$)""")
_LATER_SECTION = re.compile(rf"^({_SECTIONS}): *+\r?\n *+- ", re.MULTILINE)
_YAML_LINE = re.compile(r"""-\s|["']?[\w-]++["']? *+:(\s|$)""")
_TABLES: list[tuple[set[str], Callable[[Table, Draft], None], str]] = [
    (alibaba.NODE_COLUMNS, alibaba.read_nodes, "Alibaba node list"),
    (alibaba.TASK_COLUMNS, alibaba.read_tasks, "Alibaba task list"),
    (alibaba.INSTANCE_COLUMNS, alibaba.read_instances, "Alibaba instance list"),
]
_RECORDS: dict[str, tuple[Callable[[Record, Draft], object], str]] = {
    "components": (yarnfile.read, "Yarnfile"),
    "scheduler": (rest_scheduler.read, "ResourceManager scheduler"),
    **dict.fromkeys(("nodes", "node"), (rest_nodes.read, "ResourceManager nodes")),
    **dict.fromkeys(("apps", "app"), (rest_applications.read, "ResourceManager applications")),
    **dict.fromkeys(rest_labels.KEYS, (rest_labels.read, "ResourceManager labels")),
}
_NO_CLUSTER = {
    "clusterMetrics": "a ResourceManager's metrics are only totals; save /nodes, /scheduler or /apps instead",
    "clusterInfo": "a ResourceManager's info has no nodes; save /nodes, /scheduler or /apps instead",
    "RemoteException": "this is an error that the ResourceManager gave in place of its answer",
    "html": "this is a web page; save the answers under /ws/v1/cluster instead",
}
_KINDS = (
    "a cluster document, a CSV or .xlsx table (name, rack, labels, cpu, memory, gpu), a rack table ('n1 /rack1'), "
    "label rules ('web* ssd'), a workload log, Slurm's conf or tables, kubectl's output, or YARN's XML or JSON"
)


def read(data: bytes, draft: Draft) -> str:
    """Fills the draft, and returns the name of the kind."""
    data = unzipped(data)
    if data.startswith(b"PK\x03\x04"):
        from cluster.formats.syntax.workbooks import read_workbook  # openpyxl is slow to import

        return _read_table(read_workbook(data, _is_header), draft)
    text = decode(data)
    if not (first := _FIRST_LINE.search(text)):
        if table := find_csv_table(text, _is_header):  # rows numbered #1, #2 look like comments
            return _read_table(table, draft)
        raise InputError("the file is empty")
    if swf.is_log(text):
        swf.read(text, draft)
        return "workload log"
    if first[1].startswith("<"):
        return _read_xml(parse_xml(text), draft)
    if _JSON_START.match(text):
        return _read_values(parse_json(text), draft)
    if not _SECTION.match(first[1]) and not _LATER_SECTION.search(text):
        if table := find_csv_table(text, _is_header):
            return _read_table(table, draft)
        if kind := slurm.read(text, draft):
            return kind
        if not _YAML_LINE.match(first[1]):
            return _read_lines(text, draft)
    return _read_values([(1, parse_yaml(text))], draft)


def _is_header(columns: list[str]) -> bool:
    return any(required.issubset(columns) for required, _, _ in _TABLES) or inventory_columns.is_header(
        columns
    )


def _read_table(table: Table, draft: Draft) -> str:
    for warning in table.warnings:
        draft.warn(warning)
    if not table.rows:
        raise InputError("the table has a header but no rows")
    known = ((reader, kind) for required, reader, kind in _TABLES if required.issubset(table.columns))
    reader, kind = next(known, (inventory.read, "node inventory"))
    reader(table, draft)
    return kind


def _read_lines(text: str, draft: Draft) -> str:
    stripped = enumerate(map(str.strip, text.split("\n")), start=1)
    lines = [(number, line) for number, line in stripped if line and not line.startswith("#")]
    if topology.is_table(lines):
        topology.read_table(lines, draft)
        return "rack topology"
    if node_labels.is_rules(lines):
        node_labels.read(lines, draft)
        return "node.labels"
    raise InputError(
        f"expected {_KINDS}; {shown(lines[0][1])} starts no known kind of file", f"line {lines[0][0]}"
    )


def _read_xml(root: Element, draft: Draft) -> str:
    match root.tag:
        case "allocations":
            fair_scheduler.read(root, draft)
            return "fair-scheduler.xml"
        case "configuration":
            return _read_properties(properties.from_xml(root, draft))
        case "topology":
            topology.read_xml(root, draft)
            return "rack topology"
        case tag if tag in _RECORDS or tag in _NO_CLUSTER:
            return _read_record(Record({tag: root.plain()}), draft)
    raise InputError("expected <allocations>, <configuration>, <topology> or a YARN response", root.place)


def _read_properties(found: properties.Properties) -> str:
    kinds = []
    if any(name.startswith(capacity_scheduler.PREFIX) for name in found):
        capacity_scheduler.read(found)
        found.draft.hints.is_scheduler_file = found.draft.has("queues", "root")
        kinds.append("capacity-scheduler.xml")
    if any(name.startswith(resource_types.KEY) for name in found):
        resource_types.read(found)
        kinds.append("resource-types.xml")
    fair_rules.read_site_settings(found)
    kinds += ["yarn-site.xml"] * bool(found.draft.hints.fair_settings)
    if not kinds:
        is_old = any(name.startswith("mapred.") for name in found)
        old = "; the mapred. properties are Hadoop 1's" if is_old else ""
        raise InputError(f"has neither {capacity_scheduler.PREFIX}root.queues nor {resource_types.KEY}{old}")
    found.leave_out_the_rest()
    return " and ".join(kinds)


def _read_values(values: list[tuple[int, Any]], draft: Draft) -> str:
    first = values[0][1]
    if not isinstance(first, dict):
        raise InputError(f"expected keys such as nodes, queues and applications, not {shown(first)}")
    is_racks = "rack" in first and "nodes" in first
    if is_racks or "job.tasks" in first or "num.nodes" in first:
        records = [Record(value, f"line {line}") for line, value in values]
        (sls.read_nodes if is_racks else sls.read_jobs)(records, draft)
        draft.leave_out("fields", (key for record in records for key in record.unread()))
        return "SLS nodes" if is_racks else "SLS jobs"
    if len(values) > 1:
        raise InputError("a second JSON value starts here; give each its own file", f"line {values[1][0]}")
    if saved.is_saved_object(first):
        return saved.read(first, draft)
    if _is_from_yarn(first):
        return _read_record(Record(first), draft)
    draft.whole_sections = first
    return "cluster document"


def _is_from_yarn(value: dict[str, Any]) -> bool:
    """A misspelt section of a cluster document (`node:` with a list) must not pass for a response."""
    if "components" in value or len(value) != 1:
        return "components" in value
    ((key, inner),) = value.items()
    if key == "nodes":
        return isinstance(inner, dict) and inner.keys() <= {"node"}
    if key in ("node", "app", "apps"):
        return not isinstance(inner, list)
    return key == "property" or key in _RECORDS or key in _NO_CLUSTER


def _read_record(record: Record, draft: Draft) -> str:
    key = "components" if "components" in list(record) else next(iter(record))
    if key in _NO_CLUSTER:
        raise InputError(_NO_CLUSTER[key])
    if key == "property":
        _read_properties(properties.from_json(record, draft))
        return "scheduler-conf"
    reader, kind = _RECORDS[key]
    reader(record, draft)
    draft.leave_out("fields", record.unread())
    return kind
