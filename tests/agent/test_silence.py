import socket
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied

from cluster.agent.protocol import PLACE_DIGITS
from cluster.documents.export import export
from cluster.models import Cluster, Container, Event, Node
from cluster.operations.agents.heartbeats import NodeTaken
from cluster.operations.agents.silence import confirm_lost
from cluster.operations.housekeeping import do_chores
from cluster.operations.inventory.nodes import set_state
from cluster.operations.work.applications import kill_applications
from cluster.queries.agents.presence import heartbeat_interval
from cluster.rounds.driver import work_is_due
from cluster.rounds.watch import watch
from tests.agent.pretend import PretendAgent, pass_time


def lost():
    return [node.name for node in Node.objects.filter(state="lost")]


def fleet(world, size):
    agents = [PretendAgent(world, f"n{number}") for number in range(size)]
    pass_time(world, 20, agents)
    return agents


def test_a_silent_node_is_lost_and_returns_only_when_what_was_given_away_has_stopped(world, agent):
    world.submit("job", command="true", retries=1)
    agent.start_work()
    other = PretendAgent(world, "n2")
    pass_time(world, 50, [other])
    assert lost() == []
    pass_time(world, 30, [other])
    assert (lost(), world.where("job")) == (["n1"], {"n2": 1})
    assert agent.beat().assignments == []
    assert lost() == ["n1"]
    agent.end("stopped")
    assert (lost(), world.where("job")) == ([], {"n2": 1})


@pytest.fixture
def in_doubt(world, agent):
    """A command with no retries, whose node n1 has been lost for long while n2 stood idle."""
    world.submit("job", command="true")
    agent.start_work()
    pass_time(world, 600, [PretendAgent(world, "n2")])
    assert (lost(), world.where("job")) == (["n1"], {"n1": 1})
    assert "may still be running" in world.live().get().reason


def test_a_command_that_outlasts_its_agents_silence_stays_and_completes(world, agent, in_doubt):
    assert [each.stop for each in agent.beat().assignments] == [False]
    assert (lost(), world.live().get().reason) == ([], "")
    agent.end("completed")
    assert [each.state for each in Container.objects.all()] == ["completed"]


def test_a_command_in_doubt_starts_again_once_its_agent_says_that_it_is_gone(world, agent, in_doubt):
    agent.end("lost", reason="Its machine restarted.")
    world.settle()
    assert [each.state for each in Container.objects.all()] == ["lost", "starting"]


@pytest.mark.parametrize("confirm", [confirm_lost, lambda change: set_state(change, ["n1"], "lost")])
def test_a_command_in_doubt_starts_again_on_an_operators_word(world, in_doubt, confirm):
    with world.change() as change:
        confirm(change)
    world.settle()
    assert world.where("job") == {"n2": 1}


def test_an_agent_from_another_folder_cannot_say_that_a_command_in_doubt_is_gone(world, in_doubt):
    with pytest.raises(NodeTaken, match="may still be running"):
        PretendAgent(world, identity="b2").beat()
    assert world.where("job") == {"n1": 1}


def test_an_agent_whose_folder_was_wiped_can(world):
    before, after = (PretendAgent(world, identity="a" * PLACE_DIGITS + end) for end in "12")
    before.beat()
    world.submit("job", command="true")
    before.start_work()
    pass_time(world, 100)
    after.beat()
    assert [each.state for each in Container.objects.all()] == ["lost"]


def test_no_other_edit_of_its_node_gives_up_a_command_in_doubt(world, in_doubt):
    world.load("nodes: [{name: n1, state: lost, labels: [suspect]}]")
    world.load(export())
    assert world.where("job") == {"n1": 1}


def test_a_command_in_doubt_can_be_killed_without_its_agent(world, in_doubt):
    with world.change() as change:
        kill_applications(change, [world.request("job").application_id])
    assert [each.state for each in Container.objects.all()] == ["killed"]


def test_a_cordoned_node_returns_cordoned(world, agent):
    with world.change() as change:
        set_state(change, ["n1"], "cordoned")
    pass_time(world, 80)
    assert lost() == ["n1"]
    agent.beat()
    assert agent.node.state == "cordoned"


def test_time_that_the_server_was_down_is_not_silence(world, agent):
    pass_time(world, 20, [agent])
    world.now += timedelta(hours=1)
    pass_time(world, 60)
    assert lost() == []
    pass_time(world, 20)
    assert lost() == ["n1"]


def test_a_clock_that_ran_fast_for_a_moment_does_not_hide_a_dead_agent(world, agent):
    alive = PretendAgent(world, "n2")
    world.now += timedelta(hours=1)
    pass_time(world, 10, [agent, alive])
    world.now -= timedelta(hours=1)
    pass_time(world, 90, [alive])
    assert lost() == ["n1"]


def test_a_clock_that_ran_fast_for_a_moment_prolongs_no_wait(world, agent):
    world.now += timedelta(hours=1)
    world.submit("job", hosts=["elsewhere"])
    for shift in (0, -3600):
        world.now += timedelta(seconds=shift)
        assert Cluster.get().needs_chores(world.now)
        with world.change() as change:
            do_chores(change)
    world.settle()
    world.wait(10)
    assert world.running("job") == 1


def test_nothing_is_lost_while_only_the_web_server_is_down(world, agent, settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.TREADLE_WEB_URL = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for _ in range(12):
            world.now += timedelta(seconds=15)
            watch(world.now)
    assert (lost(), Cluster.get().agents_in_doubt) == ([], 1)


@pytest.mark.parametrize(("size", "silent", "expected"), [(10, 3, 3), (10, 4, 0), (9, 8, 8)])
def test_over_thirty_percent_of_ten_or_more_agents_are_not_lost_together(world, size, silent, expected):
    agents = fleet(world, size)
    pass_time(world, 10, agents[1:])  # one is last heard a little before the rest
    pass_time(world, 100, agents[silent:])
    assert (len(lost()), Cluster.get().agents_in_doubt) == (expected, silent - expected)


def test_an_operator_confirms_a_mass_silence(world, make_user):
    agents = fleet(world, 10)
    pass_time(world, 90, agents[4:])
    assert Event.objects.filter(action="silent").count() == 1
    with pytest.raises(PermissionDenied), world.change(make_user("sam", "submitter")) as change:
        confirm_lost(change)
    with world.change() as change:
        confirm_lost(change)
    assert lost() == ["n0", "n1", "n2", "n3"]


def test_the_last_to_return_from_a_mass_silence_are_not_lost(world):
    agents = fleet(world, 10)
    pass_time(world, 90, agents[5:])
    pass_time(world, 30, agents[2:])
    assert lost() == []


def test_a_node_that_was_lost_while_its_rack_was_drained_returns_draining(world, agent):
    pass_time(world, 100)
    with world.change() as change:
        set_state(change, ["n1"], "draining", named=False)
    assert lost() == ["n1"]
    agent.beat()
    assert agent.node.state == "draining"


def test_a_node_revived_by_hand_without_its_agent_is_lost_again(world, agent):
    pass_time(world, 100)
    with world.change() as change:
        set_state(change, ["n1"], "active")
        do_chores(change)
    pass_time(world, 20)
    assert lost() == ["n1"]


def test_an_idle_tick_is_one_query_with_agents_too(world, agent, django_assert_num_queries):
    pass_time(world, 10, [agent])
    with world.change() as change:
        do_chores(change)
    with django_assert_num_queries(1):
        assert not work_is_due(world.now)


def test_heartbeats_slow_down_as_the_cluster_grows():
    assert [heartbeat_interval(agents) for agents in (0, 50, 500, 1000, 5000)] == [1, 1, 10, 15, 15]
