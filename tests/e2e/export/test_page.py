"""The HTML export in a real browser, served by the test itself so that any request would be seen."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import dshw
from dshw_tui.demo.writer import Call
from tests.support import planted
from tests.support.browser import chromium, page_of
from tests.support.logs import writer


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a session's page. Afterwards: nothing else was asked for, nothing ran and nothing failed."""
    site, asked, complaints, pages = tmp_path / "site", [], [], []
    site.mkdir()

    def open_page(home, name, edit=lambda html: html):
        (site / "run.html").write_text(edit(page_of(home, name)), "utf-8")
        pages.append(page := browser.new_page(viewport={"width": 1400, "height": 900}))
        page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(f"http://127.0.0.1:{server.server_port}/run.html")
        return page

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield open_page
        server.shutdown()
    assert (set(asked), complaints) == ({"run.html"}, [])
    for page in pages:
        assert page.evaluate("window.owned") is None
        page.close()


def rows(page):
    return page.locator("#rows .row")


def inspector(page):
    return page.inner_text("#inspector")


def test_the_waterfall_can_be_clicked_through(opened, demo):
    page = opened(demo, "overdue")
    assert (page.title(), rows(page).count()) == ("Fix the overdue fine", 21)
    assert f"${dshw.Home(demo).sessions('overdue')[0].cost_usd:.4f}" in page.inner_text("#facts")

    def bar(text):
        return rows(page).filter(has_text=text).first.locator(".bar").first.bounding_box()

    first, retry, approval = bar("pytest tests/test_fines.py"), bar("retry 1/5"), bar("approval")
    assert first["x"] + first["width"] < retry["x"] < approval["x"]
    assert approval["width"] / retry["width"] == pytest.approx(5200 / 2000, rel=0.02)

    page.click("#problem")
    assert "assert 50 == 0" in inspector(page)
    page.keyboard.press("n")
    assert "Too many requests" in inspector(page)
    page.click("#fold")
    assert rows(page).count() == 3
    page.click("#files button")  # unfolds its turn
    assert page.inner_text("#inspector .good").strip() == "+    if late <= GRACE_DAYS:"
    page.reload()
    assert "late <= GRACE_DAYS" in inspector(page)
    rows(page).filter(has_text="turn 1").locator(".twisty").click()
    assert rows(page).count() == 7

    page.fill("#filter", "REFUNDED 14")  # only in a call's output
    assert page.locator("#rows .name").all_inner_texts() == ["turn 2", "1 model", "bash"]
    page.fill("#filter", "nowhere")
    assert page.is_visible("#nothing")


def test_findings_and_subagents_lead_to_their_rows(opened, demo):
    page = opened(demo, "sensor")
    assert "no credit left" in inspector(page)  # a failed run opens on its cause
    page.locator("#findings button").nth(1).click()
    assert "no answer from /dev/ttyUSB0" in inspector(page)

    page = opened(demo, "reservations is:root")
    page.locator(".row.subagent", has_text="Check the migration").click()
    page.click("#enter")
    assert page.inner_text("h1") == "Check the migration"
    assert "exit 2" in page.inner_text("#rows")
    page.locator("#runs button").first.click()
    assert page.inner_text("h1") == "Review the reservations branch"


@pytest.mark.parametrize("policy", ["kept", "stripped"])
def test_planted_markup_stays_text_even_without_the_pages_policy(opened, home, policy):
    planted.hostile(home)
    icon = '<link rel="icon" href="data:,"><meta name="'  # without a policy, the browser asks for one
    strip = lambda html: html.replace('<meta http-equiv="Content-Security-Policy', icon)  # noqa: E731
    page = opened(home, "is:failed", *[strip] * (policy == "stripped"))
    page.check("#bookkeeping")
    shown = 0
    for number in range(rows(page).count()):
        rows(page).nth(number).locator(".track").click()
        shown += '<img src="/planted.png" onerror="window.owned=1">' in inspector(page)
    assert shown >= 6
    assert "\ufffd 数据" in inspector(page)
    assert page.title().startswith("</script><script>window.owned=1")
    assert page.locator("img, svg, a, b, link[rel=stylesheet]").count() == 0


def test_a_long_run_draws_only_the_rows_in_view(opened, home):
    log = writer()
    log.turn("Count.")
    for number in range(1_000):
        log.step("", Call("bash", {"command": f"echo {number}"}, f"said {number}"))
    log.save(home)
    page = opened(home, "Count")
    page.keyboard.press("G")
    assert "said 999" in inspector(page)
    assert rows(page).count() < 60
    assert rows(page).last.inner_text().split()[:3] == ["bash", "echo", "999"]
