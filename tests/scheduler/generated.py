"""Small random clusters, and the settings that every property test shares."""

import math
import os
from collections.abc import Callable
from random import Random
from typing import Any

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scheduler import Dependency, Reservation
from tests.scheduler.harness import Cluster

POLICIES = ("pack", "spread", "gpu_pack")
SCOPES = ("NODE", "RACK", "zone")
_EXPRESSIONS = ("ssd", "!ssd", "zone=a", "zone != a", "secure", "ssd || secure", "ssd && zone in (a, b)")
_TAGS = ("x", "y", "z")


def how_many(cases: int) -> int:
    """All of them in CI, and elsewhere the first quarter. TREADLE_EXAMPLES=20 asks for twenty times as many."""
    return math.ceil(
        cases * float(os.environ.get("TREADLE_EXAMPLES") or (1 if os.environ.get("CI") else 0.25))
    )


def examples(count: int) -> settings:
    """The same examples on every run."""
    return settings(
        max_examples=how_many(count),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def seeded(count: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Runs a test with each `seed` below `count`."""
    wanted = examples(count)
    return lambda test: wanted(given(seed=st.sampled_from(range(wanted.max_examples)))(test))


class Generator:
    """`rules` is the chance that a request has a constraint, in one of `scopes`."""

    def __init__(
        self, seed: int, *, rules: float = 0.5, scopes: tuple[str, ...] = SCOPES, **fixed: Any
    ) -> None:
        self.random = random = Random(seed)
        self.rules, self.scopes = rules, scopes
        chosen = {"placement": random.choice(POLICIES), "hold_wait": random.choice((0, 60, 1e6))}
        chosen["ageing"] = random.choice((50, 86_400))
        self.cluster = Cluster(exclusive=("secure",), **chosen | fixed)
        self.cluster.checked = True
        for index in range(random.randint(1, 5)):
            self.node(f"n{index}")
        self.leaves = ["a", "b.c", "b.d", "e"][: random.randint(1, 4)]
        for name in ["b", *self.leaves] if len(self.leaves) > 1 else self.leaves:
            self.queue(name)
        if self.chance(0.2):
            whose = random.choice(({}, {"users": ["u"]}, {"queues": ["root.b"]}))
            start = random.choice((10, 50, 10**6))
            self.cluster.reservations = [
                Reservation(name="r", names=["n0"], start=start, end=start + 60, **whose)
            ]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def node(self, name: str) -> None:
        pick = self.random.choice
        labels = [label for label, odds in (("ssd", 0.5), ("secure", 0.1)) if self.chance(odds)]
        labels += [f"zone={pick('ab')}"] if self.chance(0.85) else []
        self.cluster.node(
            name,
            *labels,
            rack=pick(("/r1", "/r2")),
            state="cordoned" if self.chance(0.1) else "active",
            launcher=pick((None, "agent", "agent", "external")),
            accounts=pick((None, None, {"u"})),
            fault="the disk is full" if self.chance(0.05) else "",
            cpu=pick((2, 3, 4, 6, 8)),
            memory=pick((8, 16)),
            gpu=pick((0, 0, 1, 2, 4)),
        )

    def queue(self, name: str) -> None:
        pick = self.random.choice
        options = {
            "weight": pick((0, 2, 3)),
            "min": pick(({"cpu": 3}, {"gpu": 1}, "25%")),
            "max": pick(({"cpu": 5}, {"gpu": 1}, "50%")),
            "policy": "fifo",
            "label_expression": pick(_EXPRESSIONS),
            "label_policy": pick(("or", "prefer_queue", "prefer_app")),
            "accessible_labels": [],
            "label_quotas": {pick(("ssd", "zone=a")): {pick(("min", "max", "max")): {"cpu": pick((1, 3))}}},
            "max_container": {"cpu": 3},
            "user_max": {"cpu": 4},
            "max_running_applications": 2,
            "history": 0.5,
        }
        self.cluster.queue(name, **{key: value for key, value in options.items() if self.chance(0.12)})

    def size(self) -> dict[str, float]:
        pick = self.random.choice
        gpu = pick((0.3, 0.6, 1, 1, 2)) if self.chance(0.25) else 0
        return {"cpu": pick((1, 1, 1, 2, 4)), "memory": pick((0, 1, 4)), "gpu": gpu}

    def constraint(self, own: str, depth: int = 0) -> str:
        pick = self.random.choice
        if depth < 2 and self.chance(0.2):
            return (
                f"{pick(('AND', 'OR'))}({self.constraint(own, depth + 1)}:{self.constraint(own, depth + 1)})"
            )
        if self.chance(0.07):
            return pick(("zone=a", "zone!=b"))
        namespace = pick(("", "", "", "all/", "all/", "not-self/", "app-tag/prod/", "app-id/1/"))
        target = f"{pick(self.scopes)},{namespace}{own if self.chance(0.6) else pick(_TAGS)}"
        least = pick((0, 0, 1, 2, 2, 3))
        cardinality = f"CARDINALITY,{target},{least},{least + pick((0, 1, 5))}"
        return pick((f"IN,{target}", f"NOTIN,{target}", cardinality, cardinality))

    def submit(self, **fixed: Any) -> int:
        cluster, pick = self.cluster, self.random.choice
        if not cluster.applications or self.chance(0.65):
            tags = ["prod"] if self.chance(0.5) else []
            owner = pick("uv")
            rare = {"gang": True, "not_before": cluster.now + 30, "after": [Dependency(99, "earlier")]}
            rare = {key: value for key, value in rare.items() if self.chance(0.12 if key == "gang" else 0.05)}
            cluster.application(
                pick(self.leaves), owner=owner, account=owner, tags=tags, priority=pick((0, 0, 1)), **rare
            )
        tag = pick(_TAGS)
        fields: dict[str, Any] = {
            "tags": [tag, pick(_TAGS)] if self.chance(0.1) else [tag],
            "has_command": len(cluster.requests) % 3 == 0,
            "failed_on": [pick(list(cluster.nodes))] if self.chance(0.15) else [],
            "gang": self.chance(0.2),
            "priority": pick((0, 0, 1)),
            "label_expression": pick(_EXPRESSIONS) if self.chance(0.2) else "",
            "constraint": self.constraint(tag) if self.chance(self.rules) else "",
            "prefer": self.constraint(tag) if self.chance(0.1) else "",
            "max_running": 2 if self.chance(0.1) else None,
            "duration": pick((20, 100)) if self.chance(0.25) else None,
        }
        if self.chance(0.2):
            places = pick(({"hosts": ["n0"]}, {"racks": ["/r1"]}, {"hosts": ["n1"], "racks": ["/r2"]}))
            fields |= places | {"relax_locality": self.chance(0.5)}
        if fields["gang"] or cluster.applications[len(cluster.applications)].gang:
            fields["max_running"] = None
        count = self.random.randint(1, 5)
        return cluster.submit(count, self.size(), len(cluster.applications), **fields | fixed)

    def disturb(self) -> None:
        """One thing that happens to a cluster between rounds."""
        cluster, roll = self.cluster, self.random.random()
        if roll < 0.55 or not cluster.containers:
            self.submit()
        elif roll < 0.75:
            cluster.end(self.random.choice(list(cluster.containers)), again=self.chance(0.5))
        elif roll < 0.8:
            self.node(f"n{self.random.randrange(len(cluster.nodes))}")
        elif roll < 0.85:
            self.queue(self.random.choice(self.leaves))
        else:
            cluster.advance(self.random.choice((3, 20, 60)))

    def history(self, steps: int = 8) -> Cluster:
        """The cluster after some work has come and gone, just after a round."""
        for _ in range(steps):
            self.disturb()
            if self.chance(0.6):
                self.cluster.round()
        self.cluster.run(until=self.cluster.now)
        return self.cluster
