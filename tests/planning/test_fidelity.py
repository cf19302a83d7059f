"""A replay of the unchanged cluster against what the real operations and rounds did."""

from datetime import timedelta

import pytest

from cluster.documents.replaying.replay import replay
from cluster.documents.replaying.what_if import WhatIf
from cluster.models import Container
from tests.planning.histories import TEAMS, History, varied
from tests.scheduler.generated import how_many

SEEDS = range(5, 5 + how_many(2))


@pytest.mark.parametrize("seed", SEEDS)
def test_an_unchanged_history_gets_its_recorded_starts_from_wherever_the_period_begins(world, seed):
    history, wrong = varied(world, seed), {}
    for since, until in ((0, 7200), (1500, 7200), (3000, 6000), (4500, 7200)):
        found = replay(history.at(since), history.at(until), WhatIf())
        agreement = found["agreement"]
        assert agreement["containers"] > 10
        assert found["recorded"]["all"]["mean_wait"] > 20
        if agreement["close"] != agreement["containers"] or agreement["largest_gap"] > 0.001:
            wrong[since] = agreement
        elif found["unchanged"]["queues"] != found["recorded"]["queues"]:
            wrong[since] = found["unchanged"]["queues"], found["recorded"]["queues"]
    assert not wrong


def test_late_rounds_move_a_start_by_no_more_than_the_delays_before_it(world):
    history, chain = History(world, timedelta(hours=3), TEAMS, delay=0.5), 6
    for number in range(chain):
        request = {"count": 2, "gang": True, "resources": {"cpu": 4}}
        job = {"name": f"job{number}", "queue": "red", "requests": [request]}
        history.submit(10 * number, job, lambda: (300, "completed"))
    history.play(3600)
    agreement = replay(history.at(0), history.at(3600), WhatIf())["agreement"]
    assert agreement["close"] == agreement["containers"] == Container.objects.count() == 2 * chain
    assert agreement["largest_gap"] == chain * 0.5


def test_a_change_that_bears_on_nothing_changes_nothing(world):
    history = varied(world, 2, applications=10)
    found = replay(
        history.at(1000), history.at(7200), WhatIf.of({"queues": [{"path": "c", "weight": 9}]}, {})
    )
    assert found["changed"] == found["unchanged"]
