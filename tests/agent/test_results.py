"""A command goes only where it can run, and what is reported of it is what happened."""

from random import Random

import pytest

from cluster.documents.apply import apply_document
from cluster.documents.export import export
from cluster.documents.preview import preview
from cluster.models import Application, Container, Event, Node
from cluster.operations.accounts.unix import set_unix_account
from cluster.operations.work.moves import move_containers
from cluster.queries.agents.news import news_of
from scheduler import InputError
from tests.agent.pretend import PretendAgent
from tests.api.clients import client_for
from tests.scheduler.generated import how_many
from tests.world import document

BOOKS = "nodes: [{name: books, resources: {cpu: 64}}]"


def states():
    return list(Container.objects.values_list("state", flat=True))


def result():
    return Application.objects.get().state


def indexes(agent):
    return [int(launch.env["TREADLE_INDEX"]) for launch in agent.launches]


def test_a_command_waits_for_a_launcher_and_says_so(world):
    world.load(BOOKS)
    world.submit("job", command="true", duration=5)
    world.wait(600)
    assert (states(), result()) == ([], "pending")
    assert [reason["code"] for reason in world.why("job")["reasons"]] == ["launcher"]
    PretendAgent(world).beat()
    world.settle()
    assert world.where("job") == {"n1": 1}


def test_neither_a_fix_a_move_nor_a_preview_sends_a_command_where_nothing_runs_it(world, agent):
    world.load("nodes: [{name: books, labels: [big], resources: {cpu: 64}}]")
    world.submit("job", resources={"cpu": 4}, command="true")
    with world.change() as change:
        move_containers(change, [Container.objects.get().id])
    world.submit("more", command="true", label_expression="!big")
    assert states() == ["starting"]
    assert client_for(world.admin).get(f"/api/v1/requests/{world.request('more').id}/fixes/").json() == {
        "fixes": []
    }
    third = document(
        {"applications": [{"name": "third", "requests": [{"resources": {"cpu": 1}, "command": "x"}]}]}
    )
    assert (
        preview(world.admin, lambda change: apply_document(change, third)).as_json()["effects"]["started"]
        == []
    )


def test_an_outside_launchers_word_completes_a_command_and_time_alone_does_not(world):
    world.load("nodes: [{name: theirs, launcher: external, resources: {cpu: 2}}]")
    world.submit("job", 2, command="true", duration=30)
    world.finish("job", 1)
    world.wait(30)
    assert (states(), result()) == (["completed", "failed"], "failed")
    assert export()["nodes"][0]["launcher"] == "external"


def test_nobody_but_its_agent_can_call_a_command_completed(world, agent):
    world.submit("job", command="sleep 600")
    agent.start_work()
    world.finish("job")
    agent.end("stopped", exit_code=0)
    assert (states(), result()) == (["killed"], "killed")


def test_only_registering_gives_a_node_an_agent_and_a_busy_one_keeps_it(world, agent):
    with pytest.raises(InputError, match="launcher: a node gets an agent by running"):
        world.load("nodes: [{name: other, launcher: agent}]")
    world.submit("job", command="true")
    with pytest.raises(InputError, match="drain the node first"):
        world.load("nodes: [{name: n1, launcher: null}]")


def test_work_goes_only_to_an_agent_that_serves_its_owners_account(world, agent, make_user):
    agent.offer = {"accounts": ["ann"], "owners_after": 0}
    agent.beat()
    world.submit("job", command="true", user=(owner := make_user("anna", "submitter")))
    assert ([reason["code"] for reason in world.why("job")["reasons"]], agent.beat().owners) == (
        ["account"],
        ["anna"],
    )
    with world.change() as change:
        set_unix_account(change, owner, "ann")
    world.settle()
    agent.beat()
    assert [launch.account for launch in agent.launches] == ["ann"]


def test_a_node_that_closes_itself_says_why_and_takes_work_again_when_well(world, agent):
    agent.offer["fault"] = "the disk of /scratch is full"
    agent.beat()
    world.submit("job", command="true")
    assert "the disk of /scratch is full" in world.why("job")["summary"]
    agent.offer["fault"] = ""
    agent.beat()
    world.settle()
    assert states() == ["starting"]
    assert [
        each.action for each in Event.objects.filter(action__in=("closed", "reopened")).order_by("id")
    ] == ["closed", "reopened"]


def test_a_nodes_fault_uses_no_retry_and_the_job_goes_elsewhere(world, agent):
    world.submit("job", command="true")
    agent.start_work()
    PretendAgent(world, "n2").beat()
    agent.end("broken", reason="Its node's disk was full.")
    world.settle()
    assert (states(), world.request("job").failures, world.where("job")) == (
        ["lost", "starting"],
        0,
        {"n2": 1},
    )


def test_a_job_that_breaks_every_node_fails_in_the_end(world, agent):
    world.submit("job", command="true")
    while world.running("job"):
        agent.start_work()
        agent.end("broken")
        world.settle()
    assert (states(), result()) == (["lost"] * 6 + ["failed"], "failed")


def test_a_retry_avoids_the_node_on_which_it_failed(world):
    world.load({"nodes": [{"name": f"n{n}", "resources": {"cpu": 4}} for n in (1, 2, 3)]})
    world.submit("job", retries=3)
    for _ in range(3):
        world.finish("job", state="failed")
    assert [each.node.name for each in world.ended("failed")] == ["n1", "n2", "n3"]
    assert world.running("job") == 1


@pytest.mark.parametrize(
    ("count", "ends", "expected"),
    [(1, ["killed"], "killed"), (2, ["killed", "completed"], "killed"), (2, ["killed", "failed"], "failed")],
)
def test_an_application_with_a_killed_container_has_not_completed(world, count, ends, expected):
    world.load(BOOKS)
    world.submit("job", count)
    for state in ends:
        world.finish("job", 1, state=state)
    assert result() == expected


def test_a_withdrawn_command_has_not_completed(world, agent):
    world.submit("job", command="true")
    agent.start_work()
    world.submit("job", 0)
    agent.end("stopped")
    assert result() == "killed"


@pytest.mark.parametrize(
    "edit", [{"command": "other"}, {"env": {"A": "1"}}, {"workdir": "/tmp"}, {"command": None}]
)
def test_what_has_started_cannot_be_rewritten(world, agent, edit):
    world.submit("job", command="first")
    with pytest.raises(InputError, match=f"{min(edit)}: it cannot change once containers have started"):
        world.submit("job", **edit)
    assert world.request("job").command == "first"


@pytest.mark.parametrize(
    ("request_keys", "message"),
    [
        ({"env": {f"V{n}": "x" * 65_000 for n in range(120)}}, "env: the command and its variables take"),
        ({"env": {"V": "€" * 50_000}}, "env: an argument or a variable has at most"),
        ({"command": ["echo", "€" * 50_000]}, "command: an argument or a variable has at most"),
        ({"command": []}, "command: it is empty"),
        ({"workdir": "here"}, "workdir: expected a path that starts with /"),
    ],
)
def test_what_no_node_could_start_is_refused_on_submission(world, request_keys, message):
    with pytest.raises(InputError, match=message):
        world.submit("job", **{"command": "true"} | request_keys)


def test_large_launches_come_a_few_at_a_time(world):
    agent = PretendAgent(world, resources={"cpu": 64})
    agent.beat()
    world.submit("job", 64, command="true", env={f"V{n}": "x" * 65_000 for n in range(8)})
    sizes = [len(agent.beat().model_dump_json()) for _ in range(14)]
    assert (max(sizes) < 3_000_000, indexes(agent)) == (True, list(range(64)))


def test_each_copy_has_its_own_output_file_and_keeps_its_folder(world, agent):
    world.submit("array", 2, command="true", retries=1)
    world.submit("named", command="true", output="logs/{id}-{index}-{other}.txt")
    agent.start_work()
    agent.end("failed")
    world.settle()
    agent.beat()
    assert [each.output for each in agent.launches] == [
        "treadle-1_0.out",
        "treadle-1_1.out",
        "logs/2-0-{other}.txt",
        "treadle-1_0.out",
    ]
    first, second, _, again = (each.folder for each in agent.launches)
    assert first == again != second


def test_after_an_export_and_a_load_each_index_runs_once(world, agent):
    world.submit("array", 6, resources={"cpu": 2}, command="true")
    agent.start_work()
    agent.end("completed", position=1)
    world.settle()
    agent.start_work()
    agent.end("completed", position=1)
    agent.end("lost")
    world.settle()
    agent.start_work()
    agent.end("lost")
    saved, before = export(), len(agent.launches)
    assert saved["applications"][0]["requests"][0]["finished_indexes"] == [[1, 2]]
    world.erase(Application)
    world.erase(Node)
    world.load(saved)
    while result() != "completed":
        agent.beat()
        world.settle()
        agent.start_work()
        agent.end("completed")
    assert indexes(agent)[before:] == [0, 4, 5]


@pytest.mark.parametrize(
    ("progress", "message"),
    [
        ({"running": [{"node": "books", "index": 1}] * 2}, "an index is given twice"),
        (
            {"running": [{"node": "books", "index": 1}], "finished": 1, "finished_indexes": [[1, 1]]},
            "both running",
        ),
        ({"finished": 1, "finished_indexes": [[0, 3]]}, "these are 4, but 1 have finished"),
    ],
)
def test_indexes_that_disagree_are_refused(world, progress, message):
    world.load(BOOKS)
    with pytest.raises(InputError, match=message):
        world.submit("array", 5, **progress)


def test_an_agent_has_news_of_each_start_and_stop_and_of_nothing_else(world, agent):
    idle = PretendAgent(world, "n2", resources={"gpu": 1})
    idle.beat()
    seen = [news_of("n1")]
    world.submit("job", command="true")
    seen.append(news_of("n1"))
    world.finish("job", state="killed")
    assert (len({*seen, news_of("n1")}), news_of("n2")) == (3, 0)


@pytest.mark.parametrize(("before", "after", "expected"), [(0, 1, "failed"), (1, 0, "completed")])
def test_an_edit_of_retries_does_not_rewrite_what_happened(world, agent, before, after, expected):
    world.submit("job", 2, command="true", retries=before)
    agent.start_work()
    agent.end("failed")
    world.submit("job", 2, retries=after)
    saved = export()
    world.erase(Application)
    world.load(saved)
    while world.running("job"):
        agent.start_work()
        agent.end("completed")
        world.settle()
    assert result() == expected


def test_however_its_count_is_edited_a_command_completes_each_index_once(world, agent):
    random = Random(1)
    for number in range(how_many(12)):
        name, count, done = f"job{number}", 5, []
        world.submit(name, count, command="true")
        while (application := Application.objects.get(name=name)).finished_at is None:
            stops = {each.key for each in agent.start_work().assignments if each.stop}
            if random.random() < 0.3:
                world.submit(name, count := random.randint(0, 6))
            elif agent.processes:
                key = random.choice(list(agent.processes))
                status = random.choice(["completed", "stopped" if key in stops else "lost"])
                done += [Container.objects.get(id=key.partition("-")[0]).index] * (status == "completed")
                agent.end(status, list(agent.processes).index(key))
            world.settle()
        assert len(done) == len(set(done)) and set(range(count)) <= set(done)
        assert application.state == ("completed" if count else "killed")
