"""An engine that is kept, and told only what changed, answers as one built afresh."""

from dataclasses import replace

import pytest

from scheduler import Changes, Engine, Outlook, schedule
from scheduler.fairness.turns import Turns
from tests.scheduler.generated import Generator, seeded
from tests.scheduler.harness import Cluster

LAYOUT = ("settings", "nodes", "exclusive_labels", "reservations")


def difference(before, after):
    def changed(section):
        old = {each.id: each for each in getattr(before, section)}
        return [each for each in getattr(after, section) if old.get(each.id) != each]

    def gone(section):
        return {each.id for each in getattr(before, section)} - {each.id for each in getattr(after, section)}

    def layout(snapshot):
        queues = [replace(queue, starved_since=None) for queue in snapshot.queues]
        return queues, [getattr(snapshot, section) for section in LAYOUT]

    over = gone("applications")
    spent = [r for r in before.requests if r.id in gone("requests") and r.application not in over]
    return Changes(
        layout=after if layout(before) != layout(after) else None,
        applications=changed("applications"),
        requests=changed("requests") + [replace(request, wanted=0) for request in spent],
        containers=changed("containers"),
        past_use=after.past_use,
        ended_containers=gone("containers"),
        ended_applications=over,
        holds=after.holds,
        starved_since={q.path: q.starved_since for q in after.queues if q.starved_since is not None},
    )


class Stored:
    """What a caller has that applies each survey to the last."""

    def __init__(self):
        self.use, self.violations, self.queues, self.groups, self.verdicts = {}, [], {}, {}, {}

    def take(self, findings):
        if findings.is_whole:
            self.__init__()
        self.use |= findings.node_use
        self.violations = [each for each in self.violations if each.node not in findings.node_use]
        self.violations += findings.violations
        self.queues |= {share.path: share for share in findings.queues}
        self.groups |= findings.groups
        self.verdicts |= findings.verdicts

    def assert_equals(self, outlook):
        stored = {key: self.verdicts[name].summary for key, name in self.groups.items() if name}
        assert stored == {why.request: why.summary for why in outlook.pending()}
        assert set(self.violations) == set(outlook.violations())
        assert self.use == outlook.node_use()
        assert {path: used(share) for path, share in self.queues.items()} == {
            share.path: used(share) for share in outlook.queues()
        }


def used(share):
    return [{kind: n for kind, n in amounts.items() if n} for amounts in (share.use.used, share.fair_share)]


def edit_something(generator):
    cluster, pick = generator.cluster, generator.random.choice
    request = pick(list(cluster.requests))
    cluster.edit(
        request, **pick([{"constraint": generator.constraint("x")}, {"tags": [pick("xyz")]}, {"priority": 2}])
    )
    key = pick(list(cluster.applications))
    edit = pick(
        [{"queue": f"root.{pick(generator.leaves)}"}, {"tags": ["prod"]}, {"priority": 3}, {"after": ()}]
    )
    cluster.applications[key] = replace(cluster.applications[key], **edit)


def follow(seed, leaving_out=None):
    generator = Generator(seed, preemption=seed % 2 == 0, preemption_wait=3)
    cluster, stored = generator.cluster, Stored()
    cluster.checked = False
    engine = Engine(told := cluster.snapshot())
    for _ in range(25):
        generator.disturb()
        if generator.chance(0.15):
            edit_something(generator)
        snapshot = cluster.snapshot()
        changes, told = difference(told, snapshot), snapshot
        engine.update(replace(changes, **leaving_out or {}))
        if generator.chance(0.6):
            stored.take(engine.survey(cluster.now))
            stored.assert_equals(Outlook(snapshot, cluster.now))
        assert engine.plan(cluster.now) == schedule(snapshot, cluster.now)
        if generator.chance(0.7):  # otherwise the plan is rejected
            cluster.round()


@seeded(60)
def test_it_gives_the_same_plans_and_its_surveys_add_up_to_the_whole(seed):
    follow(seed)


@pytest.mark.parametrize(
    "kind", ["layout", "holds", "requests", "ended_containers", "past_use", "starved_since"]
)
def test_leaving_out_any_kind_of_update_is_noticed(kind):
    with pytest.raises((AssertionError, KeyError)):
        for seed in range(300):
            follow(seed, {kind: getattr(Changes(), kind)})


@pytest.mark.parametrize("edit", [{"wanted": 0}, {"size": {"cpu": 1000}}])
def test_a_survey_notices_that_an_edited_holder_keeps_less_room(edit):
    cluster, stored = Cluster(hold_wait=0), Stored()
    cluster.node("n", cpu=4)
    cluster.put(cluster.submit(1, {"cpu": 1}), "n")
    holder = cluster.submit(1, {"cpu": 4}, "first")
    cluster.round()
    cluster.submit(1, {"cpu": 2})
    engine = Engine(before := cluster.snapshot())
    stored.take(engine.survey(0))
    cluster.edit(holder, **edit)
    engine.update(difference(before, cluster.snapshot()))
    stored.take(engine.survey(0))
    stored.assert_equals(Outlook(cluster.snapshot(), 0))


def test_a_later_start_is_noticed_even_when_nothing_waits_for_it():
    cluster = Cluster()
    cluster.node("a", cpu=1)
    cluster.node("b", cpu=1)
    cluster.put(cluster.submit(1, {"cpu": 1}, cluster.application(not_before=30)), "a")
    cluster.containers[1] = cluster.containers[1]._replace(moving=True)
    engine = Engine(cluster.snapshot())
    assert [len(engine.plan(now).stops) for now in (0, 30)] == [0, 1]


def full_cluster(waiting):
    cluster = Cluster(hold_wait=0)
    for number in range(30):
        cluster.node(f"n{number}", cpu=4)
    running = cluster.submit(30, {"cpu": 4})
    cluster.round()
    for _ in range(waiting):
        cluster.submit(1, {"cpu": 3})
    return cluster, running


def test_a_round_and_a_survey_visit_no_more_for_a_longer_line(monkeypatch):
    def cost(waiting):
        cluster, running = full_cluster(waiting)
        cluster.round()
        engine, turns, served = Engine(before := cluster.snapshot()), [], Turns.served
        engine.survey(0)
        cluster.finish(running, 1)
        engine.update(difference(before, cluster.snapshot()))
        with monkeypatch.context() as patched:
            patched.setattr(
                Turns, "served", lambda *given, **named: turns.append(1) or served(*given, **named)
            )
            assert len(engine.plan(0).placements) == 1
        findings = engine.survey(0)
        return len(turns), len(findings.groups), len(findings.verdicts), len(findings.node_use)

    assert cost(20) == cost(500)


def test_one_owners_long_line_of_misses_is_shared_among_rounds_and_holds_up_nobody():
    cluster = Cluster(hold_wait=1e6)
    cluster.node("n", cpu=4)
    for _ in range(25):
        cluster.submit(1, {"cpu": 1}, cluster.application(owner="ann"), constraint="IN,NODE,all/absent")
    last = cluster.submit(1, {"cpu": 1}, cluster.application(owner="ann"), constraint="NOTIN,NODE,all/absent")
    other = cluster.submit(1, {"cpu": 1}, cluster.application(owner="bob"))
    engine = Engine(cluster.snapshot())
    plans = [engine.plan(0, patience=10) for _ in range(3)]
    assert [[each.request for each in plan.placements] for plan in plans] == [[other], [other], [last, other]]
    assert [plan.cut_short for plan in plans] == [True, True, False]


def test_a_survey_of_more_claimants_than_it_explains_at_once_comes_to_an_end(monkeypatch):
    monkeypatch.setattr("scheduler.explaining.survey.MOST_EXPLAINED", 2)
    cluster = Cluster(preemption=True, preemption_wait=0)
    cluster.node("n", cpu=10)
    cluster.submit(10, {"cpu": 1}, "rich")
    cluster.round()
    cluster.queue("poor", max_running_applications=9)
    for _ in range(5):
        cluster.submit(1, {"cpu": 1}, "poor")
    assert len(cluster.round().stops) == 5
    engine = Engine(cluster.snapshot())
    assert [engine.survey(0).is_cut_short for _ in range(4)] == [True, True, False, False]
