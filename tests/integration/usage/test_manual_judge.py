"""Judge runs that were started by hand belong to no session, and are billed all the same."""

from contextlib import closing

from msgspec.structs import replace

from dshw.base import clock
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Origin
from dshw.pricing.usage import Spend, Usage
from dshw_tui.demo.verdicts import past_verdicts
from tests.support import logs
from tests.support.cli import dshw, dshw_json
from tests.support.money import billed


def test_judge_runs_started_by_hand_count_in_every_grouping_and_in_the_budgets(home, demo, write_config):
    billed("one", "2026-12-01T12:00").save(home)
    verdict = next(past_verdicts(demo, logs.NOW_MS))
    call = replace(verdict.calls[0], spend=Spend(Usage(input=10), priced_usd=2, requests=1))
    origins = [Origin("person", str(home)), Origin("eval"), Origin("person", "/another"), Origin("demo", str(home))]
    with closing(JudgeStore()) as store:
        for number, origin in enumerate(origins):
            store.save(replace(verdict, id=f"v{number}", created_ms=clock.now_ms(), origin=origin, calls=(call,)))
    for by in ("day", "month", "model", "provider", "workspace", "session"):
        rows = dshw_json("--home", home, "usage", "--by", by)
        assert [sum(row[field] or 0 for row in rows) for field in ("judge_cost", "sessions")] == [4, 1]
        assert "$4.00" in dshw("--home", home, "usage", "--by", by).stdout
    assert not any(row["judge_requests"] for row in dshw_json("--home", home, "usage", "cwd:shop"))
    for budget, code in (("day: 3", 1), ("day: 5", 0), ("session: 3", 0)):
        write_config(f"budget: {{{budget}}}")
        assert dshw("--home", home, "usage", "--check-budget").returncode == code
