"""MapR's node.labels: a glob or a /regular expression/, then the labels of the nodes that it matches."""

import re

from cluster.formats.draft import Draft
from cluster.formats.limits import HEAD_LINES
from scheduler.language.errors import InputError, at, shown
from scheduler.language.host_patterns import host_matcher

_EXAMPLE = """'web* ssd, "High Memory"'"""
_PATTERN = r"(/\S+/|[\w.*?\[\]!-]++)"
_LABEL = r"""(?:"[^"]*+"|'[^']*+'|[\w.=/:@+-]++)"""
_RULE = re.compile(rf"{_PATTERN}((?:\s++{_LABEL}(?:[\s,]++{_LABEL})*+)?)[\s,]*+(?:\s#.*|#.*)?")
_HOST = re.compile(r"[A-Za-z][\w.-]*[0-9][\w.-]*|[a-z][\w-]*(\.[\w-]+){2,}")
_SELECTOR = re.compile(r"/\S*[*+?(\[\\|$]\S*/|/[\w.-]*[0-9][\w.-]*/|[\w.*?\[\]!-]*[*?\[][\w.*?\[\]!-]*")
_PROSE = re.compile(r"\*+|\*\.\w+|\*+[A-Z]\w*\**|\*\*.*|[A-Z][a-z]+\?|\[.*\]")
"""Bullets, file types, emphasis, questions, links and the stamps of a log, which all look like globs."""
_READING = re.compile(
    r"[0-9.:/-]+|([0-9]+[smhdy])+|v[0-9]+\.[0-9.]+|(slots|max[_-]slots|np|ncpus|cpus?|ansible_\w+)=.*"
    r"|up|down|idle|alloc(ated)?|mix(ed)?|drain(ed|ing)?|(not)?ready|running",
    re.IGNORECASE,
)
"""What a listing of machines has beside their names."""


def is_rules(lines: list[tuple[int, str]]) -> bool:
    """Any sentence or listing parses as a rule, so the lines must select hosts, and give them names."""
    parsed = [_RULE.fullmatch(text[:1000]) for _, text in lines[:HEAD_LINES]]
    rules = [(rule[1], rule[2].strip()) for rule in parsed if rule and rule[2]]
    if len(rules) * 2 < len(parsed) or (lines[0][1].isupper() and not _selects(lines[0][1].split()[0])):
        return False
    named = [(pattern, labels) for pattern, labels in rules if not _has_readings(labels)]
    if any(_is_selector(pattern) for pattern, _ in named):
        return sum(pattern == "*" or _selects(pattern) for pattern, _ in rules) * 2 > len(rules)
    # With no wildcard to go by, words that only spaces divide are more likely a listing's columns.
    return len(named) == len(rules) and all(
        _HOST.fullmatch(pattern)
        and re.fullmatch(rf"{_LABEL}(\s*+,\s*+{_LABEL})*+", labels)
        and not re.fullmatch(r"[^=\"']*[./].*", labels)
        for pattern, labels in rules
    )


def _is_selector(pattern: str) -> bool:
    return bool(_SELECTOR.fullmatch(pattern)) and not _PROSE.fullmatch(pattern)


def _selects(pattern: str) -> bool:
    return _is_selector(pattern) or bool(_HOST.fullmatch(pattern))


def _has_readings(labels: str) -> bool:
    return any(_READING.fullmatch(label) for label in re.findall(_LABEL, labels))


def read(lines: list[tuple[int, str]], draft: Draft) -> None:
    rules: dict[str, tuple[str, list[str]]] = {}
    for number, text in lines:
        place = f"line {number}"
        if not (rule := _RULE.fullmatch(text)):
            raise InputError(
                f"expected a host pattern and labels, as in {_EXAMPLE}, not {shown(text)}", place
            )
        if rule[1] in rules and rule[2]:
            draft.warn(f"not carried over, as line {number} has the same pattern", rules[rule[1]][0])
        if rule[2]:
            rules[rule[1]] = place, [label.strip("\"'") for label in re.findall(_LABEL, rule[2])]
        else:
            draft.warn("names no label, and is not carried over", place)
    for pattern, (place, labels) in rules.items():
        with at(place):
            draft.label_rule({"pattern": pattern, "labels": labels})
            host_matcher(pattern)
            for label in labels:
                draft.label(label)
    if all(len(labels) == 1 and "rack" in labels[0].lower() for _, labels in rules.values()):
        draft.warn("read as labels; to give racks, start each with a slash")
