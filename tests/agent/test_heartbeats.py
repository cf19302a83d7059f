from datetime import timedelta

import pytest

from cluster.models import Application, Cluster, Container
from cluster.operations.agents.heartbeats import NodeTaken
from cluster.operations.housekeeping import do_chores
from cluster.operations.inventory.nodes import set_state
from cluster.operations.work.applications import kill_applications
from cluster.queries.agents.news import NewsReader, news_of
from tests.agent.pretend import PretendAgent


def states():
    return list(Container.objects.values_list("state", flat=True))


def indexes(agent):
    return [int(launch.env["TREADLE_INDEX"]) for launch in agent.launches]


def kill(world):
    with world.change() as change:
        kill_applications(change, Application.objects.values_list("id", flat=True))


def test_a_container_starts_runs_and_ends_as_its_agent_reports(world, agent):
    world.submit("job", command=["echo", "hi"], env={"A": "1", "TREADLE_NODE": "forged"}, duration=9)
    agent.beat()
    (launch,) = agent.launches
    assert (launch.command, launch.duration) == (["echo", "hi"], 9)
    assert (launch.env["A"], launch.env["TREADLE_NODE"], states()) == ("1", "n1", ["starting"])
    agent.beat()
    assert states() == ["running"]
    assert agent.end("failed", exit_code=3, reason="It broke.").assignments == []
    assert Container.objects.values_list("state", "exit_code", "reason").get() == ("failed", 3, "It broke.")
    assert Application.objects.get().state == "failed"


def test_the_web_server_finds_each_start_and_stop_once_to_wake_the_agent(world, agent):
    reader = NewsReader()
    assert reader.read(also=()) == {}
    for name in ("first", "second", "third"):
        for act in (lambda: world.submit(name, command="true"), lambda: kill(world)):  # noqa: B023
            known = news_of("n1")
            act()
            assert reader.read(also=()) == {"n1": news_of("n1")} != {"n1": known}
            agent.beat()
            assert reader.read(also=()) == {}


def test_a_launch_is_offered_until_the_process_is_reported(world, agent):
    world.submit("job", command="true")
    assert agent.send(agent.message()).assignments == agent.beat().assignments
    assert [each.launch for each in agent.beat().assignments] == [None]


def test_a_repeated_report_of_a_failure_counts_once(world, agent):
    world.submit("job", command="false", retries=5)
    agent.start_work()
    agent.processes = dict.fromkeys(agent.processes, {"status": "failed", "exit_code": 1})  # noqa: RUF024
    message = agent.message()
    for _ in range(3):
        agent.send(message)
        world.settle()
    assert (world.request("job").failures, states()) == (1, ["failed", "starting"])


def test_a_late_heartbeat_does_not_lose_a_process_that_started_after_it(world, agent):
    world.submit("job", command="true")
    late = agent.message()
    agent.start_work()
    reply = agent.send(late)
    assert reply.sequence > late.sequence
    assert states() == ["running"]


def test_a_running_container_that_the_agent_does_not_have_is_asked_for_again(world, agent):
    world.submit("job", command="true")
    agent.start_work()
    agent.processes.clear()
    assert agent.beat().assignments == []
    world.settle()
    assert states() == ["lost", "starting"]


def test_another_databases_container_of_the_same_id_is_not_taken_for_ours(world, agent):
    world.submit("job", command="true")
    agent.processes[f"{Container.objects.get().id}-abc"] = {"status": "completed", "exit_code": 0}
    agent.beat()
    assert (states(), len(agent.launches)) == (["starting"], 1)


@pytest.mark.parametrize("running", [1, 40])
def test_a_bare_heartbeat_costs_the_same_few_queries_and_calls_for_no_round(
    world, running, django_assert_num_queries
):
    agent = PretendAgent(world, resources={"cpu": 64})
    agent.beat()
    world.submit("job", running, command="true")
    agent.start_work()
    before = Cluster.objects.values().get()
    with django_assert_num_queries(3):
        agent.beat()
    world.now += timedelta(seconds=10)
    with django_assert_num_queries(4):
        agent.beat()
    assert Cluster.objects.values().get() == before


def test_room_is_not_reused_until_the_killed_process_is_gone(world, agent):
    world.submit("old", resources={"cpu": 4}, command="true")
    agent.start_work()
    kill(world)
    world.submit("new", resources={"cpu": 4}, command="true")
    world.wait(600)
    assert [each.stop for each in agent.beat().assignments] == [True]
    assert world.running("new") == 0
    agent.end("stopped", exit_code=0)
    world.settle()
    assert states() == ["killed", "starting"]


def test_a_container_killed_before_its_launch_is_never_launched(world, agent):
    world.submit("job", command="true")
    kill(world)
    assert agent.beat().assignments == []
    assert states() == ["killed"]


def test_a_drained_process_that_exits_cleanly_on_sigterm_is_still_asked_for_again(world, agent):
    world.submit("job", command="true")
    agent.start_work()
    with world.change() as change:
        set_state(change, ["n1"], "draining", deadline=0)
    world.settle()
    agent.end("stopped", exit_code=0)
    assert (states(), world.request("job").pending) == (["preempted"], 1)


def test_a_request_with_no_command_holds_room_until_its_duration_ends(world, agent):
    world.submit("booking", duration=30)
    assert agent.start_work().assignments == []
    assert states() == ["running"]
    world.wait(30)
    agent.beat()
    assert states() == ["completed"]


def test_a_request_with_no_command_can_be_released(world, agent):
    world.submit("booking")
    agent.beat()
    world.finish("booking")
    agent.beat()
    assert states() == ["completed"]


def test_a_retry_keeps_its_index_and_finished_indexes_are_not_repeated(world, agent):
    world.submit("array", 5, resources={"cpu": 2}, command="true", retries=1)
    agent.start_work()
    for status in ("completed", "failed", "failed", "lost"):
        agent.end(status)
        world.settle()
        agent.start_work()
    assert indexes(agent) == [0, 1, 2, 1, 3, 1]


def test_indexes_freed_by_a_lower_count_return_with_a_higher_one(world, agent):
    world.submit("array", 3, command="true")
    agent.start_work()
    world.submit("array", 2, command="true")
    agent.end("stopped", position=2)
    world.submit("array", 4, command="true")
    agent.start_work()
    assert sorted(indexes(agent)[3:]) == [2, 3]


def test_pruning_keeps_the_record_of_an_unfinished_applications_indexes(world, agent):
    world.submit("array", 3, resources={"cpu": 2}, command="true")
    agent.start_work()
    agent.end("completed", position=1)
    agent.end("lost")
    world.now += timedelta(days=400)
    with world.change() as change:
        do_chores(change)
    assert states() == []
    world.settle()
    agent.beat()
    assert indexes(agent) == [0, 1, 0, 2]


def test_a_gang_is_told_its_hosts_by_index_and_its_devices(world):
    agents = [PretendAgent(world, name, resources={"gpu": 2}) for name in ("a", "b")]
    for each in agents:
        each.beat()
    world.submit("gang", 2, resources={"gpu": 2}, gang=True, command="true")
    agents[0].start_work()
    agents[0].end("completed")
    agents[1].beat()
    for each in agents:
        (launch,) = each.launches
        assert launch.hosts[indexes(each)[0]] == each.name
        assert (sorted(launch.hosts), launch.gpus) == (["a", "b"], [0, 1])


def test_a_second_agent_gets_the_node_only_once_it_is_lost(world, agent):
    second = PretendAgent(world, identity="b2")
    with pytest.raises(NodeTaken, match="has another agent"):
        second.beat()
    with world.change() as change:
        set_state(change, ["n1"], "lost")
    second.beat()
    assert second.node.state == "active"
    with pytest.raises(NodeTaken):
        agent.beat()
