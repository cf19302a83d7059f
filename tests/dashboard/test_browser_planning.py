"""An operator plans, in Chromium against a real `treadle serve` with its file broker."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.test_browser import assert_accessible, follow, logged_in, page, press  # noqa: F401
from tests.servers import Installed
from tests.shared_data import shared_path

REPLAY = 300_000
"""Milliseconds. It gives way to all the other tests."""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    made = Installed(tmp_path_factory.mktemp("planning"))
    made.run("shell", "-c", "from tests.planning.histories import contended_week; contended_week()")
    return made


@pytest.fixture(scope="module")
def browser_context(installation):
    with logged_in(installation) as context:
        yield context


def test_two_weights_are_compared_over_a_week(page):  # noqa: F811
    page.goto("/")
    page.get_by_role("navigation").get_by_role("link", name="Planning").click()
    follow(page, "What if…")
    assert_accessible(page)
    page.get_by_label("Weight of root.red").fill("3")
    press(page, "Replay")
    expect(page.get_by_text("root.red gains most: its wait falls from 3 h to 1.8 h.")).to_be_visible(
        timeout=REPLAY
    )
    expect(page.get_by_text("192 of 192 containers (100%)")).to_be_visible()
    assert_accessible(page)
    follow(page, "Change and replay")
    expect(page.get_by_label("Weight of root.red")).to_have_value("3.0")
    page.get_by_label("Weight of root.red").fill("0")
    press(page, "Replay")
    expect(page.get_by_text("root.red loses most: its wait rises from 3 h to 5 h.")).to_be_visible(
        timeout=REPLAY
    )
    page.goto("/planning/")
    expect(page.get_by_role("row", name=re.compile("root.red weight [03] .* completed"))).to_have_count(2)


def test_what_strands_the_gpus_of_the_alibaba_trace_is_found(page, installation):  # noqa: F811
    folder = shared_path("corpus/alibaba-gpu-2023")
    installation.run("load", folder / "openb_node_list_all_node.csv", folder / "openb_pod_list_gpuspec33.csv")
    installation.run("schedule")
    page.goto("/planning/")
    for label, text in {"GPUs": "1", "Cores": "8", "Memory": "32Gi"}.items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Show for this size")
    verdict = page.get_by_text("of 6,212 GPUs are free").locator("..")
    expect(verdict).to_contain_text("of 1 GPU, 8 cores and 32 GiB")
    figures = (
        r"([\d.]+) of .* ([\d.]+) are stranded: ([\d.]+) in leftover parts of GPUs that other work shares"
    )
    free, stranded, in_parts = map(float, re.match(figures, verdict.inner_text()).groups())
    assert free >= stranded > 0.95 * free > in_parts > free / 2 > 200
    causes = page.get_by_role("group", name="What strands them")
    expect(causes.get_by_role("row", name="Short of cores and memory")).to_be_visible()
    models = page.get_by_role("group", name="GPUs by label").get_by_role("row")
    expect(models.nth(1)).to_contain_text("T4")  # the most waited for
    assert_accessible(page)
