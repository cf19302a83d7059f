"""Which queue the mapping rules choose for an application."""

from collections import defaultdict
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User

from cluster.operations.inventory.queues import Tree
from cluster.queries.callers.access import Access, lineage
from cluster.schema.base import parse
from cluster.schema.fields import queue_path
from cluster.schema.queues import DEFAULT_QUEUE, PLACEHOLDER, SPECIFIED, QueueSpec, as_path_part
from scheduler.language.errors import InputError

Rule = dict[str, Any]
"""A `QueueMappingSpec`, as it is stored."""


class Mappings:
    def __init__(self, rules: list[Rule], tree: Tree) -> None:
        self._rules, self._tree = rules, tree
        self._owners: dict[User, Access] = {}
        self._promised = {path for rule in rules for path in rule.get("create_under", ())}

    def choose(self, owner: User, named: str | None) -> QueueSpec | None:
        """The queue, as it would be created. None where no rule applies."""
        access = self._owners.setdefault(owner, Access(owner))
        for rule in self._rules:
            if not self._applies(rule, access, named):
                continue
            if rule["queue"] is None:
                where = f"to {named}" if named else "without naming a queue"
                raise InputError(f"the queue mappings do not let {owner} submit {where}")
            if (path := self._path(rule, access, named)) and self._is_usable(rule, path):
                return parse(QueueSpec, {"path": path, **rule.get("new_queue", {})})
        return None

    def is_parent(self, path: str) -> bool:
        """Also one whose children are yet to be created: an application in it would stand in their way."""
        return self._tree.is_parent(path) or path in self._promised

    def _applies(self, rule: Rule, owner: Access, named: str | None) -> bool:
        if rule["user"] not in ("*", owner.user.username) or (
            rule["group"] and rule["group"] not in owner.groups
        ):
            return False
        if under := rule.get("named_under"):
            return (named or "").startswith(f"{under}.")
        # Naming the default queue would make it, and so lead round a refusal.
        evades = rule["queue"] is None and named == DEFAULT_QUEUE and not self._tree.get(DEFAULT_QUEUE)
        return named is None or bool(rule["override"]) or evades

    def _is_usable(self, rule: Rule, path: str) -> bool:
        if self._tree.get(path):
            return not (rule.get("leaves_only") and self.is_parent(path))
        if not rule["create"]:
            return False
        if self._may_create(rule, path):
            return True
        if rule["queue"] == SPECIFIED and not rule.get("leaves_only"):
            raise InputError(f"there is no queue {path}, and the queue mappings do not create one there")
        return False

    def _may_create(self, rule: Rule, path: str) -> bool:
        """What somebody types never turns a leaf into a parent."""
        under = rule.get("create_under")
        if not under and not rule["queue"].startswith(SPECIFIED):
            return True
        for levels, above in enumerate(reversed(lineage(path)[:-1]), start=1):
            if under and above in under:
                return bool(levels <= under[above])
            if self._tree.get(above) and not self.is_parent(above):
                return False
        return not under

    def _path(self, rule: Rule, owner: Access, named: str | None) -> str | None:
        """None if the rule needs a name, a group or a queue that there is not."""
        template = rule["queue"]
        teams = [as_path_part(team) for team in owner.teams] if "_group" in template else []
        values = {
            "user": as_path_part(owner.user.username),
            "primary_group": "".join(teams[:1]),
            "secondary_group": "",
            "any_group": "",
            "specified": (named or "").partition(".")[2],
        }
        for count, part in enumerate(parts := template.split("."), start=1):
            for name, candidates in (("secondary_group", teams[1:]), ("any_group", teams)):
                if f"%{name}" in part and not values[name]:
                    paths = {
                        t: self._fill(rule, ".".join(parts[:count]), values | {name: t}) for t in candidates
                    }
                    values[name] = next(
                        (team for team, path in paths.items() if path and self._tree.get(path)), ""
                    )
        return self._fill(rule, template, values)

    def _fill(self, rule: Rule, template: str, values: dict[str, str]) -> str | None:
        if not all(values[name] for name in PLACEHOLDER.findall(template)):
            return None
        path = queue_path(PLACEHOLDER.sub(lambda found: values[found[1]], template))
        if not rule.get("by_last_name"):
            return path
        first, dot, rest = path.partition(".")[2].partition(".")
        found = self._by_last_name.get(first, [])
        return queue_path(f"{found[0]}{dot}{rest}") if len(found) == 1 else None

    @cached_property
    def _by_last_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in self._tree.all():
            paths[path.rpartition(".")[2]].append(path)
        return paths
