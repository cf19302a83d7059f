from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks import ledger
from cluster.models import Cluster, Container
from cluster.operations.work.ledger import add_shares
from tests.dashboard.visiting import csv_of, links_of, text_of

HOUR = 3600
MARCH = "since=2025-03-01&until=2025-03-31"
PAGES = ["/usage/", "/usage/shares/", "/usage/idle/"]


@pytest.fixture
def march(world, make_user):
    """Ann has both A100s for 6 hours, and mostly idles. Bob waits 6 hours for one, and runs for 2 on each model."""
    world.now = datetime(2025, 3, 10, 20, tzinfo=UTC)
    world.load("""
        nodes:
          - {name: a, resources: {cpu: 8, memory: 8Gi, gpu: 2}, labels: [model=A100]}
          - {name: t, resources: {cpu: 8, gpu: 1}, labels: [model=T4]}
        queues: [{path: ml}, {path: web}]
    """)
    ann, bob = make_user("ann", "submitter"), make_user("bob", "submitter")
    big = {"gpu": 2, "memory": "2Gi"}
    world.submit("big", queue="ml", user=ann, resources=big, label_expression="model=A100", duration=6 * HOUR)
    Container.objects.update(used_gpu=200)
    for model in ("A100", "T4"):
        request = {"resources": {"gpu": 1}, "label_expression": f"model={model}", "duration": 2 * HOUR}
        world.submit(model, queue="web", user=bob, **request)
    world.wait(9 * HOUR)
    return world


def test_the_page_says_who_had_most_and_who_waited_and_opens_each_row(operator, march):
    page = operator.get(f"/usage/?{MARCH}")
    for told in (
        "ann had the most: 12.0 GPU-hours, or 75% of all. Waits were longest for bob , at 3 h",
        "ann 12.0 75% 1 0 s 0 s only 10% bob 4.0 25% 2 3 h 6 h",
        "Memory 12.0 GiB-hours",
    ):
        assert told in text_of(page)
    assert b'title="11 Mar\nbob: 2.0\nann: 4.0"' in page.content
    (inside,) = (url for url in links_of(page) if "user=bob" in url)
    assert "root.web had the most: 4.0 GPU-hours, or 100%" in text_of(operator.get(f"/usage/{inside}"))
    assert "A100 14.0 88% 2 3 h 6 h" in text_of(operator.get(f"/usage/?{MARCH}&by=model"))
    assert [row["name"] for row in operator.get(f"/usage/?{MARCH}&sort=wait").context["rows"]] == [
        "bob",
        "ann",
    ]
    assert "No GPU-hours were recorded" in text_of(operator.get("/usage/"))


def test_the_export_has_every_resource(operator, march):
    rows = csv_of(operator.get(f"/usage/?{MARCH}&by=model&format=csv"))
    assert [",".join(row.values()) for row in rows] == [
        "A100,memory,GiB-hours,12.0,0.0,0.0,1,0.0,0.0",
        "A100,gpu,GPU-hours,14.0,12.0,1.2,2,10800.0,21600.0",
        "T4,gpu,GPU-hours,2.0,0.0,0.0,1,0.0,0.0",
    ]


def test_idle_allocations_stand_out_past_and_present(operator, march):
    text = text_of(operator.get(f"/usage/idle/?{MARCH}"))
    assert "ann used only 10%, leaving 10.8 idle" in text and "Agents measured 75%" in text
    march.now = timezone.now() - timedelta(hours=3)
    for name, used in (("busy", 900), ("notebook", 50), ("unmeasured", None)):
        march.submit(name, queue="ml", resources={"gpu": 1})
        march.live(name).update(used_gpu=used)
    running = text_of(operator.get("/usage/idle/")).partition("what runs now")[2]
    assert (
        "notebook/main admin 1 3 h 0.05 / 1 5% mostly idle busy/main" in running
        and "unmeasured" not in running
    )


def test_a_queue_that_had_less_than_its_due_is_named(operator, march):
    def share(used, due):
        return {
            "use": {"used": {"gpu": used * 1000}, "total": {"gpu": 4000}},
            "fair_share": {"gpu": due * 1000},
        }

    with march.change():
        shares = {"root": share(4, 4), "root.ml": share(3, 2), "root.web": share(1, 2)}
        add_shares(shares, march.now, march.now + timedelta(hours=10))
    page = operator.get(f"/usage/shares/?{MARCH}")
    assert "root.web fell furthest short: it had 10.0 GPU-hours, 50% of what it was due" in text_of(page)
    assert b'title="11 Mar\nHad: 25.0%\nDue: 50.0%"' in page.content
    (row,) = csv_of(operator.get(f"/usage/shares/?{MARCH}&queue=root.ml&format=csv"))
    assert ",".join(row.values()) == "2025-03-11,root.ml,gpu,GPU-hours,30.0,20.0,40.0"


def test_generated_history_is_called_that(operator, march):
    assert "Generated history" not in text_of(operator.get(f"/usage/?{MARCH}"))
    Cluster.objects.update(generated_until=march.now)
    assert all("Generated history" in text_of(operator.get(f"{page}?{MARCH}")) for page in PAGES)
    assert "Generated history" not in text_of(operator.get("/usage/"))


def test_a_bad_address_is_explained(operator, march):
    causes = {
        "since=soon": "since: expected a date",
        "since=2025-02-02&until=2025-02-01": "it is before since",
        "since=1970-01-01&until=9000-12-31": "at most 10 years",
        "by=modle": "did you mean 'model'",
        "resource=gpus": "did you mean 'gpu'",
        "by=model&label=zone=a&format=csv": "cannot be divided by another",
    }
    for query, cause in causes.items():
        page = operator.get(f"/usage/?{query}")
        assert page.status_code == 400 and cause in text_of(page), query
    for query in (
        "until=1970-01-01",
        "since=9000-12-31&until=9000-12-31",
        "user=x&queue=y&label=z&sort=?&page=x",
    ):
        assert {operator.get(f"{page}?{query}").status_code for page in PAGES} == {200}, query


def test_names_stay_text(operator, world):
    script, formula = "<script>alert(1)</script>", "=cmd()"
    world.now -= timedelta(hours=2)
    nodes = [{"name": x, "resources": {"cpu": 1}, "labels": [f"model={x}"]} for x in (script, "@cmd()")]
    world.load({"nodes": nodes, "queues": [{"path": script}]})
    world.submit(formula, 2, queue=script, duration=HOUR)
    Container.objects.update(used_cpu=1)
    for url in [
        f"{page}?by={by}&user={user}" for page in PAGES for by in ("queue", "model") for user in ("", script)
    ]:
        assert b"<script>alert" not in operator.get(url).content, url
    assert {row["model"] for row in csv_of(operator.get("/usage/?by=model&format=csv"))} == {
        script,
        "'@cmd()",
    }


def test_queries_and_size_do_not_grow_with_the_ledger(operator, cluster):
    def visit(users, queues):
        ledger.add_year(users, [f"root.q{number}" for number in range(queues)], days=4)
        for page in PAGES:
            with CaptureQueriesContext(connection) as captured:
                size = len(operator.get(page).content)
            yield len(captured), size

    for few, many in zip(list(visit(60, 15)), list(visit(240, 60)), strict=True):
        assert few[0] == many[0] and many[1] < 1.1 * few[1]
