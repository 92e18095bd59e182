import asyncio

import pytest


@pytest.fixture(autouse=True)
def keys_without_pauses(monkeypatch):
    """Textual's pilot sleeps after each key until the process looks idle, which takes seconds beside a busy thread."""
    monkeypatch.setattr("textual.app.wait_for_idle", asyncio.sleep)
