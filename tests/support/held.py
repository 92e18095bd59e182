"""The real harness with best-of-N or the thinking rewrite on, and a scripted model that knows their requests."""

import json
from collections import deque
from contextlib import contextmanager
from pathlib import Path

from dshw.settings.loading import config_path
from tests.support.attached import attached, until
from tests.support.judging import judge_server
from tests.support.scripted_model import Reply
from tests.support.steering import cycles_in

THINKING = "The coupon test fails in shop/cart.py. Perhaps it is the rounding, but let me look again. " * 8
NOTES = "- [goal] Mend the coupon test.\n- [open] Is it the rounding in shop/cart.py?"
EVERY_ROUTE = {"enabled": True, "routes": ["*/*"]}


class Asides:
    """Answers for the requests that dshw adds, in the order in which they arrive."""

    def __init__(self):
        self.alternatives, self.notes = deque(), deque()

    def __call__(self, request):
        if not request.get("tools") and "<<<THINKING" in json.dumps(request):
            return self.notes.popleft() if self.notes else Reply(NOTES)
        if request.get("tools") and request.get("temperature"):
            return self.alternatives.popleft() if self.alternatives else Reply("Another way.")
        return None


def configure(judge, prices=(), **steering):
    models = [judge.settings("deepseek-flash")]
    config_path().parent.mkdir(parents=True, exist_ok=True)
    settings = {"judge": {"models": models, "retries": 0}, "steering": steering, "prices": prices}
    config_path().write_text(json.dumps(settings))


@contextmanager
def holding(folder, *, pace=0, attaching=True, **steering):
    """The harness has the judge's server as `judge`, the model's `Asides`, and `heard`: the text that its loop got."""
    (heard := folder / "heard.txt").touch()
    row = {
        "id": "overhearing",
        "name": str(Path(__file__).with_name("overhearing.mjs")),
        "config": {"file": str(heard)},
    }
    with judge_server(logprobs=False) as judge:
        configure(judge, **steering)
        with attached(folder, pace=pace, attaching=attaching, patch=[{"insert": [row]}]) as harness:
            harness.judge, harness.asides, harness.heard = judge, Asides(), heard.read_text
            harness.model.aside = harness.asides
            yield harness


def cycles(home, session, count=0):
    """Waits until at least `count` have ended."""

    def ended():
        found = [cycle for cycle in cycles_in(home, session) if cycle.outcome != "running"]
        return len(found) >= count and [found]

    return until(ended, f"{count} cycles")[0]
