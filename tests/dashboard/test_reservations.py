from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from cluster.models import Reservation
from cluster.queries.inventory.timeline import MOST_ROWS
from tests.dashboard.visiting import applied, links_of, previewed, text_of

HOUR = 3600


def reserve(world, name, start, end, **choice):
    times = {
        key: (world.now + timedelta(hours=hours)).isoformat()
        for key, hours in (("start", start), ("end", end))
    }
    world.load({"reservations": [{"name": name, **times, **choice}]})
    return Reservation.objects.get(name=name)


def pictures(page):
    return {row["title"]: row["picture"] for row in page.context["rows"]}


def test_a_reservation_is_made_in_the_servers_time_zone_after_a_preview_of_the_work_in_its_way(
    operator, cluster, settings
):
    settings.TIME_ZONE = "Asia/Tokyo"
    page = applied(
        operator,
        "/reservations/new/",
        name="disks",
        rack="/r1",
        start="2099-05-01T08:00",
        end="2099-05-01T12:00",
    )
    assert "store/main runs on n1, and may not have ended when the reservation disks begins" in text_of(page)
    assert "train/main runs" not in text_of(page)
    assert Reservation.objects.get().start.astimezone(ZoneInfo("Asia/Tokyo")).hour == 8
    assert "disks coming Fri 1 May 2099, 08:00 4 h 2 /r1 Maintenance" in text_of(
        operator.get("/reservations/")
    )
    assert "In the way 1 container store/main runs on n1" in text_of(
        operator.get("/reservations/in-the-way/")
    )


def test_an_edit_keeps_what_was_not_touched_and_a_delete_frees_the_nodes(operator, cluster):
    cluster.now = cluster.now.replace(second=17)
    before = reserve(cluster, "disks", 5, 6, rack="/r1")
    applied(operator, f"/reservations/{before.id}/edit/", queues="web")
    after = Reservation.objects.get()
    assert (after.start, after.end, after.rack, after.queues) == (
        before.start,
        before.end,
        "/r1",
        ["root.web"],
    )
    applied(operator, f"/reservations/{before.id}/edit/", end="2099-01-01T00:00")
    assert Reservation.objects.get().end.year == 2099
    applied(operator, f"/reservations/{before.id}/delete/")
    assert "No nodes are set aside" in text_of(operator.get("/reservations/"))


@pytest.mark.parametrize(
    ("typed", "status", "told"),
    [
        ({"name": "taken", "rack": "/r2"}, 400, "exists already"),
        ({"rack": "/r1", "start": "2000-01-01T00:00", "end": "2099-01-01T00:00"}, 400, "would both claim n1"),
        ({"rack": "/r2", "end": "2000-01-01T00:00"}, 400, "not after its start"),
        ({}, 400, "its nodes with"),
        ({"rack": "/r9"}, 200, "sets nothing aside"),
    ],
)
def test_a_mistake_is_explained(operator, cluster, typed, status, told):
    reserve(cluster, "taken", 100, 101, rack="/r1")
    page, _ = previewed(operator, "/reservations/new/", **{"name": "new"} | typed)
    assert page.status_code == status and told in text_of(page)


def test_the_timeline_has_running_work_holds_reservations_and_expected_starts(operator, cluster):
    only_n2 = {"queue": "web", "hosts": ["n2"], "relax_locality": False}
    cluster.submit("half", resources={"cpu": 2}, duration=3 * HOUR, **only_n2)
    cluster.submit("whole", resources={"cpu": 4}, duration=HOUR, **only_n2)
    reserve(cluster, "<b>gpus", 3, 6, expression="model=A100", users=["admin"])
    drawn = pictures(operator.get("/reservations/"))
    assert (
        'class="endless" style="width:100.00%;bottom:0.0%;height:25.0%" title="1 of store, with no'
        in drawn["n1"]
    )
    assert (
        'height:50.0%" title="1 of half, until' in drawn["n2"] and "Room held for 1 of whole" in drawn["n2"]
    )
    assert 'class="booked"' in drawn["g1"] and "&lt;b&gt;gpus" in drawn["g1"] and "booked" not in drawn["n1"]
    (start,) = operator.get("/reservations/expected-starts/?span=6h").context["starts"]
    assert start["request"] == cluster.request("whole") and start["run"].endswith("width:16.67%")
    assert list(pictures(operator.get("/reservations/", {"reservation": "<b>gpus"}))) == ["g1"]


def test_a_large_cluster_is_drawn_by_racks_which_open_down_to_nodes(operator, world):
    world.load(
        {
            "nodes": [
                {"name": f"n{n:03}", "rack": f"/r{n // 5:03}", "resources": {"cpu": 1}} for n in range(500)
            ]
        }
    )
    world.submit("last", hosts=["n499"])
    page = operator.get("/reservations/")
    assert len(page.context["rows"]) <= MOST_ROWS
    assert sum(len(row["nodes"]) for row in page.context["rows"]) == 500
    inside = operator.get("/reservations/" + [url for url in links_of(page) if "nodes=" in url][-1])
    assert [name for name, picture in pictures(inside).items() if picture] == ["n499"]
    for query in ("nodes=9-2", "nodes=x&span=y&reservation=z", "nodes=900-999"):
        assert operator.get(f"/reservations/?{query}").status_code == 200
