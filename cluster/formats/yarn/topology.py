"""Rack tables: `host /rack`, `address host /rack` or `host=/rack` lines, and Cloudera Manager's XML."""

import re
from collections.abc import Iterable

from cluster.formats.draft import Draft
from cluster.formats.limits import HEAD_LINES
from cluster.formats.syntax.xml_elements import Element
from scheduler.language.errors import InputError, at, shown

_LINE = re.compile(
    r"""["']?([\w.:-]++(?:["'\s,;]++[\w.:-]++){0,3})["'\s,;=]++(/[^\s"',;]*+)["']?\s*+(#.*)?"""
)
_ADDRESS = re.compile(r"[0-9]+(\.[0-9]+){3}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*")
_HEADING = re.compile(r"\[\w+\]|((host|node|ip|address)_?(name)?\s+)+rack", re.IGNORECASE)
_FOLDER = re.compile(
    r"/(bin|boot|data|dev|etc|home|lib|lib64|media|mnt|opt|proc|root|run|sbin|scratch|srv|sys|tmp|usr|var)?(/.*)?"
)
_RACK = re.compile(r"rack|switch|/(r|sw|dc|az|row|zone|pod)[_-]?[0-9]", re.IGNORECASE)
_NUMBERED_HOST = re.compile(r"[A-Za-z][\w.-]*[0-9]|[a-z][\w-]*(\.[\w-]+){2}")


def is_table(lines: list[tuple[int, str]]) -> bool:
    """Settings and scripts also put a path after a word, so half the lines must plainly be a host and a rack."""
    texts = [text for _, text in lines[:HEAD_LINES] if not _HEADING.fullmatch(text)]
    matches = filter(None, map(_LINE.fullmatch, texts))
    plain = sum(_is_host_and_rack(match[1][:1000], match[2]) for match in matches)
    is_headed = len(texts) < len(lines[:HEAD_LINES]) and re.search("rack|topology", lines[0][1].lower())
    return bool(texts) and (bool(is_headed) or plain * 2 >= len(texts))


def _is_host_and_rack(names: str, path: str) -> bool:
    first = re.split(r"[\s,;\"']", names)[0]
    is_host = _ADDRESS.fullmatch(first) or _NUMBERED_HOST.match(first)
    return not _FOLDER.fullmatch(path) and bool(is_host or _RACK.search(path))


def read_table(lines: list[tuple[int, str]], draft: Draft) -> None:
    entries = []
    for number, text in lines:
        if match := _LINE.fullmatch(text):
            entries.append((f"line {number}", re.findall(r"[\w.:-]+", match[1]), match[2]))
        elif not _HEADING.fullmatch(text):
            raise InputError(
                f"expected a host and a rack, such as 'n1 /rack1', not {shown(text)}", f"line {number}"
            )
    _add(entries, draft)


def read_xml(topology: Element, draft: Draft) -> None:
    for node in topology.children:
        if not {"name", "rack"} <= node.attributes.keys():
            raise InputError('expected <node name="..." rack="..."/>', node.place)
    _add(
        ((node.place, [node.attributes["name"]], node.attributes["rack"]) for node in topology.children),
        draft,
    )


def _add(entries: Iterable[tuple[str, list[str], str]], draft: Draft) -> None:
    """These tables list a machine by name and again by address. Taking both would double the cluster."""
    hosts: dict[str, tuple[str, str]] = {}
    addresses: dict[str, tuple[str, str]] = {}
    aliases = []
    for place, names, rack in entries:
        name, *others = sorted(names, key=lambda name: bool(_ADDRESS.fullmatch(name)))
        found = addresses if _ADDRESS.fullmatch(name) else hosts
        if name in found and found[name][1] != rack:
            draft.warn(f"{shown(name)} is listed again, in another rack; the last counts", place)
        found[name] = place, rack
        aliases += others
    for name, (place, rack) in (hosts or addresses).items():
        with at(place):
            draft.node({"name": name, "rack": rack})
    draft.leave_out("nodes go by host name; addresses and aliases", [*aliases, *(addresses if hosts else [])])
