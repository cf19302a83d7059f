"""Looking back and planning ahead on the demo cluster, in Chromium."""

# ruff: noqa: F811
import csv
import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.dashboard.test_browser import (
    assert_accessible,
    comes_to_say,
    follow,
    logged_in,
    page,  # noqa: F401  (a fixture)
    press,
    preview_and_apply,
)
from tests.servers import Installed


@pytest.fixture(scope="module")
def browser_context(tmp_path_factory):
    with logged_in(Installed(tmp_path_factory.mktemp("demo")), "--demo") as context:
        yield context


def go_to(page, name):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()


def test_planning_maintenance(page):
    page.goto("/")
    go_to(page, "Reservations")
    comes_to_say(page, "Expected starts")
    assert_accessible(page)
    follow(page, "New reservation")
    drawer, start = page.get_by_role("dialog"), datetime.now(UTC) + timedelta(hours=3)
    drawer.get_by_label("Name", exact=True).fill("new-switch")
    drawer.get_by_label("Rack").fill("/r04")
    for label, moment in (("Start", start), ("End", start + timedelta(hours=2))):
        drawer.get_by_label(label, exact=True).fill(f"{moment:%Y-%m-%dT%H:%M}")
    press(drawer, "Preview")
    preview_and_apply(page, "backlog-2/main runs on cpu-0", "when the reservation new-switch begins")
    comes_to_say(page, "new-switch takes 16 nodes in 3 h, for 2 h")
    comes_to_say(page, "backlog-2/main runs on")
    follow(page, "/r04")
    expect(page.get_by_role("img", name=re.compile("reserved for new-switch"))).to_have_count(16)
    assert_accessible(page)


def test_finding_last_months_top_user(page):
    page.goto("/")
    go_to(page, "Usage")
    follow(page, "Last month")
    comes_to_say(page, "had the most")
    comes_to_say(page, "Generated history")
    last_day = datetime.now(UTC).date().replace(day=1) - timedelta(days=1)
    expect(page.get_by_label("to", exact=True)).to_have_value(str(last_day))
    assert_accessible(page)
    with page.expect_download() as download:
        follow(page, "Export CSV")
    rows = [
        row
        for row in csv.DictReader(download.value.path().read_text().splitlines())
        if row["resource"] == "gpu"
    ]
    top = max(rows, key=lambda row: float(row["hours"]))
    comes_to_say(page, f"{top['user']} had the most: {float(top['hours']):,.0f} GPU-hours")
    follow(page, top["user"])
    comes_to_say(page, f"User: {top['user']}")
    for view, told in (("Asked and used", "Work used"), ("Queue shares", "of its due")):
        follow(page, view)
        comes_to_say(page, told)
        assert_accessible(page)
