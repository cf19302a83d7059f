"""Pages say what is so, in people's words, and offer only what would work."""

import re

from cluster.models import Application, Container, Event, Node, Queue, Violation
from tests.agent.pretend import PretendAgent, pass_time
from tests.dashboard.visiting import applied, csv_of, fields_of, links_of, previewed, text_of


def tickable(page):
    return re.findall(r'name="selected" value="\d+" aria-label="Select ([^"]+)"', page.content.decode())


def edit_queue(path):
    return f"/queues/{Queue.objects.get(path=path).id}/edit/"


def test_room_is_that_of_the_best_leaf_and_none_has_a_reason(operator, world):
    world.load("""
        nodes: [{name: n1, resources: {cpu: 8}}]
        queues:
          - {path: default, max: {cpu: 1}}
          - {path: team.a, max: {cpu: 2}}
          - {path: team.b, max: {cpu: 3}}
          - {path: shut, state: stopped}
    """)

    def answer(cpu, queue):
        return text_of(operator.get("/labels/headroom/", {"cpu": cpu, "queue": queue}))

    assert "3 containers would start now in root.team.b" in answer(1, "")
    assert "3 containers would start now in root.team.b" in answer(1, "team")
    assert "The cpu max of root.team.a is 2" in answer(3, "team.a")
    assert "No node is large enough" in answer(9, "")
    assert "root.shut is stopped" in answer(1, "shut")


def test_a_rule_about_a_tag_that_nothing_carries_draws_a_warning(operator, cluster):
    def warns(**typed):
        return "counts nothing" in text_of(previewed(operator, "/applications/submit/", **typed)[0])

    assert warns(constraint="NOTIN,RACK,web")
    assert not warns(constraint="NOTIN,RACK,web", tags="web")
    assert not warns(constraint="NOTIN,RACK,all/web")


def test_stopping_containers_do_not_count_as_running(operator, world):
    agent = PretendAgent(world)
    agent.beat()
    world.submit("job", 3, command="work")
    agent.start_work()
    world.finish("job", 1, state="killed")
    assert "2 running, 1 stopping" in text_of(operator.get(f"/requests/{world.request('job').id}/"))
    for url in ("/applications/", "/requests/"):
        assert " 2 1 stopping" in text_of(operator.get(url))
    assert operator.get("/").context["running"] == 2


def test_an_application_that_asks_for_nothing_is_listed_and_says_so(operator, cluster):
    cluster.submit("void", 0)
    assert "asking for no containers 1 " in text_of(operator.get("/pending/"))
    page = operator.get(f"/applications/{Application.objects.get(name='void').id}/")
    assert "It asks for no containers" in text_of(page)


def test_a_gang_is_not_filed_under_nodes_that_are_beside_the_point(world):
    world.load(
        {"nodes": [{"name": f"n{n}", "rack": f"/r{n % 2}", "resources": {"cpu": 4}} for n in range(4)]}
    )
    world.load("nodes: [{name: n3, state: cordoned}]")
    world.submit("spread", 3, gang=True, tags=["x"], constraint="NOTIN,RACK,x")
    world.submit("vast", 99, gang=True)
    assert "not for a group under the rule NOTIN,RACK,x" in world.request("spread").explanation.cause
    assert world.request("vast").explanation.cause == "Too little room for the whole gang"


def test_a_fix_to_anothers_rule_has_no_button(visit_as, operator, world):
    ada = visit_as("submitter")
    world.load("nodes: [{name: n1, resources: {cpu: 4}}]")
    world.submit("db", constraint="NOTIN,NODE,all/noisy")
    world.submit("loud", user=ada.user, tags=["noisy"])
    url = f"/requests/{world.request('loud').id}/fixes/"
    assert any("constraint" in each for each in fields_of(operator.get(url))["document"])
    assert not any("constraint" in each for each in fields_of(ada.get(url)).get("document", ()))


def test_only_rows_that_can_be_acted_on_have_buttons_and_boxes(visit_as, operator, cluster):
    cluster.load("nodes: [{name: n1, labels: []}, {name: g1, resources: {cpu: 0.5, gpu: 2}}]")
    assert sorted(Violation.objects.values_list("code", flat=True)) == ["label", "over_capacity"]
    assert [each[:10] for each in tickable(operator.get("/violations/"))] == ["store/main"]
    assert not [link for link in links_of(visit_as("viewer").get("/violations/")) if "/move/" in link]
    ada = visit_as("submitter")
    cluster.submit("hers", user=ada.user)
    assert tickable(ada.get("/applications/")) == ["hers"]
    assert tickable(ada.get("/containers/")) == [str(cluster.live("hers").get())]


def test_a_node_is_not_removed_while_its_agent_would_bring_it_back(operator, world):
    agent = PretendAgent(world)
    agent.beat()
    url = f"/nodes/remove/?selected={agent.node.id}"
    assert "The agent of n1 is running" in text_of(operator.get(url))
    in_admin = operator.post(f"/admin/cluster/node/{agent.node.id}/delete/", {"post": "yes"}, follow=True)
    assert "the agent of n1 is running" in text_of(in_admin)
    pass_time(world, 100)
    applied(operator, url)
    assert not Node.objects.exists()


def test_a_max_below_present_use_is_flagged(operator, cluster):
    url = edit_queue("root.web")
    on_label, _ = previewed(operator, url, label_quotas="ssd: {max: {cpu: 0.25}}")
    assert "already uses 0.75 cpu more than this max on ssd" in text_of(on_label)
    assert "already uses" not in text_of(previewed(operator, url, max="cpu: 1")[0])
    assert "already uses 0.5 cpu more than this max" in text_of(applied(operator, url, max="cpu: 0.5"))
    cluster.settle()
    assert text_of(operator.get("/queues/")).count("over its max") == 1
    assert "It uses 0.5 cpu more than a max allows" in text_of(operator.get(url.removesuffix("edit/")))


def test_a_new_queues_preview_shows_zero_and_false(operator, cluster):
    form = fields_of(operator.get("/queues/new/")) | {
        "path": "x",
        "weight": "0",
        "max_running_applications": "0",
    }
    del form["preemptable"]
    text = text_of(operator.post("/queues/new/", form))
    assert "root.x weight 0; preemptable false; max_running_applications 0" in text


def test_stops_are_totalled_for_each_victim(operator, cluster):
    pair = [{"name": name, "count": 2, "resources": {"cpu": 0.5}, "hosts": ["n1"]} for name in "ab"]
    cluster.load({"applications": [{"name": "pair", "requests": pair}]})
    page, _ = previewed(operator, "/nodes/drain/", pattern="n1", deadline="0")
    assert "In all: 4 of pair, 1 of store" in text_of(page)


def test_work_that_is_at_its_own_limit_is_not_said_to_have_nowhere_to_go(operator, cluster):
    cluster.submit("paced", 5, max_running=1, hosts=["n2"])
    text = text_of(previewed(operator, "/nodes/drain/", pattern="n2", deadline="0")[0])
    assert "1 of paced/main on n2 preempted" in text
    assert "nowhere to go" not in text


def test_a_move_is_previewed_as_something_that_has_not_happened(operator, cluster):
    text = text_of(operator.get(f"/containers/move/?selected={cluster.live('store').get().id}"))
    assert "1 container would be asked to move Would ask to move container" in text


def test_memory_times_and_deadlines_are_written_as_people_write_them(operator, cluster):
    node = f"/nodes/{Node.objects.get(name='n2').id}/edit/"
    assert fields_of(operator.get(node))["resources"] == ["cpu: 4, memory: 8Gi"]
    assert "to {memory: 18Gi}" in text_of(previewed(operator, node, resources="memory: 18432")[0])
    assert fields_of(operator.get("/settings/"))["usage_half_life"] == ["7d"]
    assert "ageing from 1d to 1h30m" in text_of(previewed(operator, "/settings/", ageing="90m")[0])
    drain = applied(operator, "/nodes/drain/", pattern="n2", deadline="5")
    assert re.search(r"drain_deadline from none to [\d-]{10} [\d:]{8} UTC", text_of(drain))
    assert "changes nothing" in text_of(previewed(operator, "/nodes/drain/", pattern="n2")[0])


def test_lists_have_a_containers_particulars_and_a_requests_state(operator, cluster):
    cluster.finish("store", state="failed")
    Container.objects.filter(state="failed").update(exit_code=137)
    assert re.search("failed store/main admin n1 /r1 .* ago 137", text_of(operator.get("/containers/")))
    (row,) = csv_of(operator.get("/containers/?state=failed&format=csv"))
    assert (row["rack"], row["owner"], row["index"], row["exit_code"]) == ("/r1", "admin", "0", "137")
    assert re.search("store/main failed .* train/main running", text_of(operator.get("/requests/")))


def test_activity_is_found_by_the_words_that_it_shows(operator, cluster):
    operator.post("/accounts/tokens/", {"name": "script"})
    for query in ({"q": "a-operator token created"}, {"action": "token created"}):
        found = operator.get("/activity/", query).context["table"].shown
        assert [row.record for row in found] == [Event.objects.last()]


def test_adding_a_user_explains_the_roles(client, world):
    client.force_login(world.admin)
    assert "A viewer reads; a submitter also runs work" in text_of(client.get("/admin/auth/user/add/"))
