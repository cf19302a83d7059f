"""An operator's day, in real Chromium against a real `treadle serve`. Each test has its own nodes and queues."""

import re
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from benchmarks.servers import free_port
from tests.openid.provider import openid_provider
from tests.servers import Installed, serving
from tests.shared_data import skip_unless

PATIENCE = 60_000
CLUSTER = """
settings: {preemption: true, preemption_wait: 0, preemption_grace: 0}
nodes:
  - {name: gpu1, rack: /gpu, resources: {cpu: 8, gpu: 4}, labels: [model=A100]}
  - {name: disk1, rack: /disks, resources: {cpu: 8}, labels: [ssd]}
  - {name: disk2, rack: /disks, resources: {cpu: 8}, labels: [ssd]}
  - {name: edge1, rack: /edge, resources: {cpu: 8}, labels: [edge]}
  - {name: edge2, rack: /edge, resources: {cpu: 8}, labels: [edge]}
  - {name: pool1, rack: /pool, resources: {cpu: 4}, labels: [pool]}
  - {name: idle1, rack: /idle, resources: {cpu: 8}, labels: [idle]}
  - {name: idle2, rack: /idle, resources: {cpu: 8}, labels: [idle]}
queues:
  - {path: ml, max: {gpu: 1}, label_expression: model}
  - {path: storage, label_expression: ssd}
  - {path: web, label_expression: edge}
  - {path: red, label_expression: pool}
  - {path: blue, label_expression: pool}
applications:
  - {name: train, queue: ml, requests: [{count: 2, resources: {gpu: 1}}]}
  - {name: store, queue: storage, requests: [{resources: {cpu: 1}}]}
  - {name: site, queue: web, requests: [{resources: {cpu: 1}, hosts: [edge1]}]}
  - {name: reds, queue: red, requests: [{count: 4, resources: {cpu: 1}, label_expression: pool}]}
  - {name: blues, queue: blue, requests: [{count: 4, resources: {cpu: 1}}]}
"""


@contextmanager
def logged_in(installation, *arguments, port=None):
    """A browser's context as admin, on `treadle serve` with these arguments."""
    chromium = find_chromium()
    with (
        serving(installation, *arguments, port=port) as server,
        browsing(chromium, installation, server) as context,
    ):
        yield context


def find_chromium():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    skip_unless(chromium, "needs Chromium on PATH")
    return chromium


@contextmanager
def browsing(chromium, installation, server):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium).new_context(
            base_url=str(server.base_url), viewport={"width": 1280, "height": 800}
        )
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto("/")
        assert_accessible(page)
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(installation.env["TREADLE_ADMIN_PASSWORD"])
        press(page, "Log in")
        page.wait_for_url("/")
        page.close()
        yield context


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def provider(port):
    with openid_provider(f"http://127.0.0.1:{port}") as running:
        yield running


@pytest.fixture(scope="module")
def browser_context(tmp_path_factory, port, provider):
    home = tmp_path_factory.mktemp("console")
    (home / "cluster.yaml").write_text(CLUSTER)
    client = {
        "ISSUER": provider.issuer,
        "CLIENT_ID": "treadle",
        "CLIENT_SECRET": "secret",
        "ROLES": "submitter=lab",
    }
    installation = Installed(home, **{f"TREADLE_OIDC_{name}": value for name, value in client.items()})
    installation.run("load", home / "cluster.yaml")
    installation.run("schedule")
    with logged_in(installation, port=port) as context:
        yield context


@pytest.fixture
def page(browser_context):
    yield from without_errors(browser_context.new_page())


@pytest.fixture
def strangers_page(browser_context, port):
    yield from without_errors(browser_context.browser.new_page(base_url=f"http://127.0.0.1:{port}"))


def without_errors(page):
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()


def preview_and_apply(page, *told):
    drawer = page.get_by_role("dialog")
    for each in told:
        expect(drawer).to_contain_text(each)
    assert_accessible(page)
    with page.expect_navigation():
        press(drawer, "Apply")


def comes_to_say(page, text):
    """By refreshing in place, as the worker catches up."""
    expect(page.get_by_role("main")).to_contain_text(text)


def test_finding_why_a_request_waits_and_applying_the_fix(page):
    page.goto("/pending/")
    follow(page, "The gpu max of root.ml is 1")
    follow(page, "train/main")
    expect(page.locator(".funnel")).to_contain_text("7 nodes not matching model")
    follow(page, "Find fixes")
    expect(page.locator(".fixes")).to_contain_text("Would start 1 container")
    assert_accessible(page)
    press(page, "Preview")
    preview_and_apply(page, "Would change queue root.ml: max", "1 of train/main")
    comes_to_say(page, "2 running, 0 waiting")
    expect(page.locator("#diagnosis")).to_be_hidden()


def test_checking_headroom_with_completion_and_a_lit_map(page):
    page.goto("/labels/")
    box = page.get_by_label("Expression")
    box.fill("ssd || model in (A")
    expect(page.locator("#completions option")).to_have_attribute("value", "ssd || model in (A100")
    expect(page.locator("#matches")).to_contain_text("Column 19")
    box.fill("idle")
    expect(page.locator(".map .lit")).to_have_count(2)
    page.get_by_label("CPU").fill("3")
    expect(page.locator("#room")).to_contain_text("4 containers would start")
    assert_accessible(page)
    page.locator(".map .lit").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("idle1")


def test_relabelling_a_rack_with_a_preview(page):
    page.goto("/labels/")
    follow(page, "/disks")
    page.get_by_label("Select this page").check()
    page.get_by_label("Select all 2 matching").check()
    press(page, "Relabel")
    page.get_by_label("Add labels").fill("wrong")
    press(page, "Preview")
    expect(page.locator("#outcome")).to_contain_text("+wrong")
    page.get_by_label("Add labels").fill("hdd")
    expect(page.locator("#outcome")).to_be_empty()
    page.get_by_label("Remove labels").fill("ssd")
    press(page, "Preview")
    preview_and_apply(page, "Would change node disk2: labels -ssd +hdd", "1 new violation")
    comes_to_say(page, "2 nodes updated")
    page.goto("/violations/")
    comes_to_say(page, "which does not match ssd")
    assert_accessible(page)


def test_changing_a_weight_with_a_preview_and_tracing_the_preemption(page):
    page.goto("/queues/")
    assert_accessible(page)
    follow(page, "Edit root.red")
    page.get_by_label("Weight").fill("3")
    press(page, "Preview")
    preview_and_apply(page, "weight from 1 to 3", "1 would stop", "1 of blues/main", "1 of reds/main")
    page.goto("/preemptions/")
    expect(page.get_by_role("row", name=re.compile("blues.main.*pool1.*reds.main"))).to_be_visible()
    follow(page, "reds/main")
    comes_to_say(page, "Took room from")
    page.goto("/activity/?name=root.red")
    follow(page, "Changed queue root.red: weight from 1 to 3")
    comes_to_say(page, "1 container of blues/main ended: preempted")
    assert_accessible(page)


def test_draining_a_node(page):
    page.goto("/nodes/")
    follow(page, "edge1")
    follow(page, "Drain")
    page.get_by_label("Deadline").fill("0")
    press(page, "Preview")
    preview_and_apply(page, "state from active to draining", "on edge2")
    expect(page.get_by_role("heading", level=1)).to_contain_text("draining")
    expect(page.get_by_role("main")).not_to_contain_text("Running here")
    assert_accessible(page)


def test_editing_a_label_in_the_admin(page):
    page.goto("/admin/cluster/label/")
    page.get_by_role("link", name="pool", exact=True).click()
    page.get_by_label("Description").fill("Shared by two teams")
    page.locator("textarea[name=nodes]").fill("")
    press(page, "Save")
    expect(page.locator(".preview")).to_contain_text("runs on pool1")
    assert_accessible(page)
    page.go_back()
    page.get_by_label("Description").fill("Shared by two teams")
    page.locator("textarea[name=nodes]").fill("pool1")
    press(page, "Save")
    expect(page.locator("#result_list")).to_contain_text("Shared by two teams")


def test_submitting_shows_at_once_why_it_would_wait(page):
    page.goto("/applications/")
    follow(page, "Submit an application")
    drawer = page.get_by_role("dialog")
    drawer.get_by_label("Name", exact=True).fill("giant")
    drawer.get_by_label("Size of each").fill("cpu: 99")
    expect(drawer).to_contain_text("99 cpu asked")
    assert_accessible(page)
    with page.expect_navigation():
        press(drawer, "Submit")
    expect(page.get_by_role("heading", level=1)).to_contain_text("giant")


def test_importing_a_file(page):
    page.goto("/import/")
    page.get_by_label("Files").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"name,cpu\nnew1,1"}
    )
    with page.expect_navigation():
        press(page, "Preview")
        press(page, "Apply")
    comes_to_say(page, "Created node new1")


def test_a_refresh_keeps_the_filter_the_selection_and_what_is_being_typed(page):
    def refresh():
        page.locator("#navigation").evaluate("region => region.classList.add('stale')")
        expect(page.locator("#navigation.stale")).to_have_count(0)

    page.goto("/nodes/")
    page.get_by_label("Search").fill("idle")
    page.wait_for_url(re.compile("q=idle"))
    refresh()
    expect(page.get_by_label("Search")).to_be_focused()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Select idle2").check()
    refresh()
    expect(page.get_by_label("Select idle2")).to_be_checked()
    expect(page.get_by_label("Search")).to_have_value("idle")
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 390)])
def test_pages_are_accessible_and_fit_the_screen(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for url in ("/", "/nodes/", "/pending/", "/queues/1/", "/applications/1/", "/accounts/tokens/"):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
        assert_accessible(page)


def test_renaming_a_label_that_running_work_needs(page):
    page.goto("/named/label/?name=pool")
    follow(page, "Rename")
    drawer = page.get_by_role("dialog")
    drawer.get_by_label("New name").fill("ssd")
    press(drawer, "Preview")
    expect(drawer).to_contain_text("exists already")
    drawer.get_by_label("New name").fill("use=shared")
    press(drawer, "Preview")
    for told in (
        "0 would stop",
        "0 new violations",
        "Would rename label pool to use=shared",
        "queue root.red",
    ):
        expect(drawer).to_contain_text(told)
    assert_accessible(page)
    with page.expect_navigation():
        press(drawer, "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("use=shared")
    comes_to_say(page, "Created node pool1")
    assert_accessible(page)
    page.goto("/containers/?node=pool1&live=true")
    follow(page, "reds/main")
    comes_to_say(page, "use=shared")
    page.goto("/violations/")
    expect(page.get_by_role("main")).not_to_contain_text("pool1")


def test_signing_in_through_an_openid_provider(strangers_page, provider):
    page = strangers_page
    provider.knows("7f3a", preferred_username="ada", groups=["lab"])
    page.goto("/applications/")
    assert_accessible(page)
    press(page, "Use single sign-on")
    page.get_by_label("Who").fill("7f3a")
    press(page, "Go on")
    page.wait_for_url("/applications/")
    expect(page.locator("body")).to_contain_text("ada")
    expect(page.get_by_role("main").get_by_role("link", name="Submit an application")).to_be_visible()
    assert_accessible(page)

    provider.knows("9c1b", preferred_username="ada", groups=["lab"])
    page.context.clear_cookies()
    page.goto("/")
    press(page, "Use single sign-on")
    page.get_by_label("Who").fill("9c1b")
    press(page, "Go on")
    comes_to_say(page, "Is ada your account?")
    assert_accessible(page)
