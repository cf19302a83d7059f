"""Containers by request, or by node."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from scheduler.snapshot import Container

Grouped = dict[int, dict[int, Container]]
_SLACK = 1000


class Groups:
    """An index that catches up when it is read. Most rounds read none, and it is dear to keep for each container."""

    def __init__(self, containers: Mapping[int, Container], key: Callable[[Container], int]) -> None:
        self._containers, self._key = containers, key
        self._groups: Grouped | None = None
        self._own: set[int] = set()
        """Copies share their groups. These are the ones that are safe to change."""
        self._behind: list[tuple[Sequence[Container], bool]] = []
        self._patience = 0
        """How many more changes are worth replaying, before it is quicker to start again."""

    def note(self, containers: Sequence[Container], *, are_live: bool) -> None:
        if containers and self._groups is not None:
            self._behind.append((containers, are_live))
            self._patience -= len(containers)
            if self._patience < 0:
                self._groups, self._behind = None, []

    def read(self) -> Grouped:
        """No group is empty."""
        if self._groups is None:
            groups: Grouped = defaultdict(dict)
            for key, container in self._containers.items():
                groups[self._key(container)][key] = container
            self._groups, self._own = dict(groups), set(groups)
        elif not self._behind:
            return self._groups
        for containers, are_live in self._behind:
            self._replay(self._groups, containers, are_live)
        self._behind, self._patience = [], len(self._containers) + _SLACK
        return self._groups

    def copy(self, containers: Mapping[int, Container]) -> "Groups":
        """For a copy of the containers."""
        twin = Groups(containers, self._key)
        twin._groups, twin._patience, self._own = self.read().copy(), self._patience, set()
        return twin

    def _replay(self, groups: Grouped, containers: Sequence[Container], are_live: bool) -> None:
        for key, container in zip(map(self._key, containers), containers, strict=True):
            if key not in self._own:
                groups[key] = dict(groups.get(key, {}))
                self._own.add(key)
            if are_live:
                groups[key][container.id] = container
            elif groups[key].pop(container.id) and not groups[key]:
                del groups[key]
                self._own.remove(key)
