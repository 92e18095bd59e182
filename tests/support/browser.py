"""The system's Chromium, without a screen or a network."""

import shutil
from contextlib import contextmanager

import pytest

import dshw
from dshw.home import FullHome
from dshw.redaction import Redactor
from dshw_tui.export.text.formats import render

# No name resolves, so Chromium's own background requests go nowhere.
OFFLINE = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: run .ci/install-viewers")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


def page_of(home, filter):
    (session,) = dshw.Home(home).sessions(filter)
    return b"".join(render(FullHome(home).export(session.id, Redactor()), "html")).decode()


def page_picture(home):
    """The demo's first session, exported."""
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 760}, color_scheme="light")
        page.set_content(page_of(home, "overdue"))
        page.click("#files button")
        return page.screenshot()
