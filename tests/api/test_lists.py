from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cluster.api.urls import router
from tests.api.clients import job, refusal

LISTS = [f"{prefix}/" for prefix, _, _ in router.registry]


def grow(world, numbers):
    """A node, label, queue, application, container and violation for each number."""
    far_off = {"start": "2100-01-01", "end": "2100-01-02"}
    world.load(
        {
            "nodes": [{"name": f"m{n}", "resources": {"cpu": 1}, "labels": [f"l{n}"]} for n in numbers],
            "queues": [{"path": f"q{n}"} for n in numbers],
            "reservations": [{"name": f"r{n}", "names": [f"m{n}"], **far_off} for n in numbers],
            "applications": [job(f"a{n}", label_expression=f"l{n}") | {"queue": f"q{n}"} for n in numbers],
        }
    )
    world.load({"nodes": [{"name": f"m{n}", "labels": []} for n in numbers]})


def test_no_list_needs_more_queries_for_more_rows(api, world):
    def measure(path):
        with CaptureQueriesContext(connection) as queries:
            rows = len(api.read(path, page_size=1000)["results"])
        return rows, len(queries)

    grow(world, range(2))
    small = {path: measure(path) for path in LISTS}
    grow(world, range(2, 22))
    for path, (rows, queries) in small.items():
        more_rows, later_queries = measure(path)
        assert more_rows >= rows + 20 and later_queries == queries, path


def test_following_next_gives_every_row_once_and_a_page_is_capped(api, world):
    world.load({"labels": [{"name": f"l{n:04}"} for n in range(1000)]}, settle=False)
    first = api.read("labels/", page_size=10**6)
    second = api.read(first["next"])
    assert (first["count"], len(first["results"]), second["next"]) == (1002, 1000, None)
    assert [label["name"] for label in second["results"]] == ["model=A100", "ssd"]
    assert "no such page" in refusal(api.get("labels/", {"page": 12}), 404)


@pytest.mark.parametrize(
    ("path", "filters", "count"),
    [
        ("applications/", {"queue": "q1"}, 1),
        ("applications/", {"owner": "nobody"}, 0),
        ("requests/", {"waiting": "true"}, 0),
        ("requests/", {"waiting": "false"}, 2),
        ("containers/", {"node": "m0", "live": "1"}, 1),
        ("containers/", {"live": "0"}, 0),
        ("violations/", {"code": "label", "application": "a1"}, 1),
        ("nodes/", {"has_agent": "true"}, 0),
    ],
)
def test_lists_are_filtered(api, world, path, filters, count):
    grow(world, range(2))
    assert api.read(path, **filters)["count"] == count


@pytest.mark.parametrize(
    ("path", "name", "value"),
    [
        ("containers/", "live", "maybe"),
        ("containers/", "application_id", "9" * 30),
        ("labels/", "exclusive", "perhaps"),
        ("events/", "after", "yesterday"),
        ("nodes/", "state", "asleep"),
        ("nodes/", "page_size", "-1"),
    ],
)
def test_a_bad_filter_is_refused_not_ignored(api, path, name, value):
    assert refusal(api.get(path, {name: value})).startswith(f"{name}: ")


@pytest.mark.parametrize("path", LISTS)
def test_a_misspelt_filter_does_not_select_everything(api, path):
    assert refusal(api.get(path, {"stat": "lost"})).startswith("unknown parameter 'stat'; this takes ")


@pytest.mark.parametrize(
    ("moment", "status"),
    [("2020-07-19T18:33:19+22:16", 200), ("2020-07-19", 200), ("0001-01-01T00:00+23:00", 400)],
)
def test_a_moment_may_have_any_offset_that_leaves_it_in_the_calendar(api, moment, status):
    assert api.get("applications/?" + urlencode({"active_since": moment})).status_code == status
