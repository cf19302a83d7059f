"""Tells from a file's content what kind it is, and hands it to that kind's reader."""

import re

from cluster.formats import alibaba, inventory
from cluster.formats.draft import Draft
from cluster.formats.syntax.json_values import parse_json
from cluster.formats.syntax.tables import Table, find_csv_table
from cluster.formats.syntax.yaml_values import parse_yaml
from cluster.operations.specs import Scenario
from scheduler.errors import InputError

_YAML_START = re.compile(rf"""---\s|%YAML|\{{|["']?({"|".join(Scenario.model_fields)})["']? *:(\s|$)""")


def read(data: bytes, draft: Draft) -> str:
    """Fills the draft, and returns the name of the kind."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text") from None
    first = re.search(r"^[^\S\n]*+([^#\s].*\n?)", text, re.MULTILINE)
    if not first:
        raise InputError("the file is empty")
    if re.match(r'\s*\{\s*"', text):
        return _read_document(parse_json(text)[0][1], draft)
    if not _YAML_START.match(first[1]) and (table := find_csv_table(text, _is_header)):
        return _read_table(table, draft)
    return _read_document(parse_yaml(text), draft)


def _is_header(columns: list[str]) -> bool:
    return alibaba.NODE_COLUMNS.issubset(columns) or inventory.is_header(columns)


def _read_table(table: Table, draft: Draft) -> str:
    for warning in table.warnings:
        draft.warn(warning)
    if alibaba.NODE_COLUMNS.issubset(table.columns):
        alibaba.read_nodes(table, draft)
        return "Alibaba node list"
    if alibaba.TASK_COLUMNS.issubset(table.columns):
        alibaba.read_tasks(table, draft)
        return "Alibaba task list"
    inventory.read(table, draft)
    return "node inventory"


def _read_document(value: object, draft: Draft) -> str:
    if not isinstance(value, dict):
        raise InputError("expected a cluster document, with keys such as nodes, queues and applications")
    draft.whole_sections = value
    return "cluster document"
