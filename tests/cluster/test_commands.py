import csv
import io
import json
from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db.models import Sum
from django.utils import timezone

from benchmarks.installation import Installation
from cluster.management.demo import cluster as demo
from cluster.management.demo import history
from cluster.models import Container, Request, Token, Usage, Violation
from cluster.queries.callers.access import token_for
from cluster.queries.engine.invariants import breaches
from cluster.queries.engine.report import report
from scheduler import InputError
from tests.shared_data import shared_path

SMALL = """
nodes: [{name: "[bold]n1", resources: {cpu: 4}, labels: [ssd]}, {name: n2, resources: {cpu: 4}}]
applications: [{name: job, requests: [{count: 5, resources: {cpu: 1}, label_expression: ssd}]}]
"""


def treadle(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    return tmp_path / "small.yaml"


def test_a_newcomers_first_commands_need_no_set_up(tmp_path, small):
    installation = Installation(tmp_path / "home", TREADLE_ADMIN_PASSWORD="")
    created = installation.run("token", "create", "admin")
    assert len(created.stdout.split()) == 1 and "with password" in created.stderr
    assert installation.run("load", small).stderr == ""
    installation.run("schedule")
    copy = installation.run("simulate", "-", "--json", stdin=installation.run("export").stdout)
    assert [container["node"] for container in json.loads(copy.stdout)["containers"]] == ["[bold]n1"] * 4
    missing = installation.run("load", tmp_path / "missing.yaml", check=False)
    assert missing.returncode == 1 and "missing.yaml: cannot be read" in missing.stderr


def test_status_and_why_say_what_waits_and_what_would_help(world, small):
    treadle("load", small)
    assert treadle("schedule") == "Containers placed: 4. Being stopped: 0. Waiting: 1.\n"
    assert "[bold]n1 (4)" in treadle("status")
    assert "1 short of cpu (1 needed, 0 free at most), 1 not matching ssd" in treadle("status")
    assert "Drop ssd from its label expression" in treadle("why", "job")
    with pytest.raises(CommandError, match="did you mean 'job'"):
        treadle("why", "jbo")


def test_a_wait_is_told_with_its_expected_start_or_why_there_is_none(world):
    world.load("nodes: [{name: n1, resources: {cpu: 1}}]")
    world.submit("ahead", duration=600)
    world.submit("first")
    world.submit("second")
    assert "It is expected to start at about" in treadle("why", "first")
    assert "There is no estimate of its start: what it waits for" in treadle("why", "second")
    assert treadle("status").count("Expected at about") == 1


def test_a_dry_run_reports_the_outcome_and_applies_nothing(world, small):
    shown = json.loads(treadle("load", small, "--dry-run", "--json"))
    assert (len(shown["changes"]), len(shown["report"]["containers"])) == (6, 4)
    assert json.loads(treadle("status", "--json"))["nodes"] == []


def test_files_are_applied_all_or_nothing(world, small, tmp_path):
    (tmp_path / "bad.yaml").write_text("applications: [{name: other, queue: nowhere, resources: {cpu: 1}}]")
    with pytest.raises(
        CommandError, match=r"bad.yaml: applications\[0\] \(other\): queue: there is no queue"
    ):
        treadle("load", small, tmp_path / "bad.yaml")
    assert world.report()["nodes"] == []


def test_a_token_is_stored_only_as_a_digest(world):
    secret = treadle("token", "create", "robot", "--role", "submitter").strip()
    assert token_for(secret).user.has_perm("cluster.submit")
    assert secret not in str(Token.objects.values().get())


def test_the_demo_shows_every_verdict_and_a_violation(world):
    demo.install(world.admin)
    verdicts = set(Request.objects.waiting().values_list("explanation__verdict", flat=True))
    assert verdicts == {"never", "quota", "constraint", "busy", "waiting"}
    assert Violation.objects.exists() and not breaches()


def test_the_demos_history_is_one_that_its_cluster_could_have_had(world):
    demo.install(world.admin)
    for _ in range(2):
        history.fill(world.admin, timedelta(days=3))
    past = Container.objects.filter(request__application__tags=[history.TAG]).select_related(
        "request", "node"
    )
    moments, hours = defaultdict(list), Counter()
    for each in past:
        assert each.request.application.submitted_at <= each.started_at <= each.ended_at <= timezone.now()
        assert (each.ended_at - each.started_at).total_seconds() <= each.request.duration
        moments[each.node] += [(each.started_at, 1, each.resources), (each.ended_at, -1, each.resources)]
        hours.update(
            {k: n * (each.ended_at - each.started_at).total_seconds() for k, n in each.resources.items()}
        )
    for node, changes in moments.items():
        used = Counter()
        for _, sign, size in sorted(changes, key=lambda change: change[:2]):
            used.update({kind: sign * amount for kind, amount in size.items()})
            assert used <= Counter(node.capacity)
    totals = (
        Usage.objects.filter(grain="month of all", label="").values_list("resource").annotate(Sum("amount"))
    )
    assert any(each.preempted_for_id for each in past) == any(each.state == "preempted" for each in past)
    assert len(past) > 100 and dict(totals) == pytest.approx(hours) and not breaches()


def test_the_demo_keeps_out_of_a_real_cluster(world, small):
    treadle("load", small)
    with pytest.raises(InputError, match="nodes of its own"):
        demo.install(world.admin)


def fits(request, node, devices):
    gpu = request.get("gpu", 0)
    on_devices = sum(free >= min(gpu, 1) - 1e-9 for free in devices) >= max(gpu, 1) if gpu else True
    return on_devices and all(
        node["used"].get(k, 0) + v <= node["capacity"].get(k, 0) + 1e-9 for k, v in request.items()
    )


def test_the_alibaba_trace_places_all_that_fits(world):
    folder = shared_path("corpus/alibaba-gpu-2023")
    treadle("load", folder / "openb_node_list_all_node.csv", folder / "openb_pod_list_gpuspec33.csv")
    world.load("settings: {hold_wait: 86400}", settle=False)
    treadle("schedule")
    found = report(timezone.now())
    tasks = {
        row["name"]: row
        for row in csv.DictReader((folder / "openb_pod_list_gpuspec33.csv").read_text().splitlines())
    }
    sizes = {
        name: {
            "cpu": int(t["cpu_milli"]) / 1000,
            "memory": int(t["memory_mib"]),
            "gpu": int(t["num_gpu"]) * int(t["gpu_milli"]) / 1000,
        }
        for name, t in tasks.items()
    }
    nodes = {node["name"]: node for node in found["nodes"]}
    devices = {name: [1.0] * node["capacity"].get("gpu", 0) for name, node in nodes.items()}

    def accepts(task, node):
        return not tasks[task]["gpu_spec"] or any(
            f"model={m}" in node["labels"] for m in tasks[task]["gpu_spec"].split("|")
        )

    for container in found["containers"]:
        assert accepts(container["application"], nodes[container["node"]])
        for device in container["devices"].get("gpu", ()):
            devices[container["node"]][device] -= min(sizes[container["application"]]["gpu"], 1)
    assert (len(nodes), len(found["containers"]) + len(found["pending"])) == (1523, 8152)
    assert min(free for each in devices.values() for free in each) > -1e-9 and not breaches()
    for task in (waiting["application"] for waiting in found["pending"]):
        assert not any(
            accepts(task, node) and fits(sizes[task], node, devices[name]) for name, node in nodes.items()
        )


def test_names_that_yaml_could_mistake_survive_an_export(world, tmp_path):
    names = ["tRue", "no", "NuLL", "007", "1e3", "1.50", "2026-01-01", "0x1F", "~", "a: b", "#x", "="]
    world.load({"nodes": [{"name": name} for name in names]})
    (tmp_path / "export.yaml").write_text(treadle("export"))
    assert treadle("load", tmp_path / "export.yaml") == "Nothing to change.\n"
