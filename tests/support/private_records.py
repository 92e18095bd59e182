"""Fills every store with records of one session, through the product's own writers."""

import asyncio
from contextlib import closing

from dshw.base.errors import problem
from dshw.base.paths import data_dir
from dshw.base.processes import this_process
from dshw.guard.store import Decision, DecisionStore
from dshw.judge.engine import Engine
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Origin
from dshw.kobold import store as kobold
from dshw.sessions.reviews import Review
from dshw.settings import Config
from dshw.settings.steering import Steering
from dshw.steering.store import ReviewStore
from tests.support.calls import recording
from tests.support.judging import by_quality, case_of, judge
from tests.support.logs import NOW_MS

STORES = ["capture.sqlite", "guard.sqlite", "judge.sqlite", "kobold.sqlite", "steering.sqlite", "worker.log"]


def record_everywhere(home, session, text):
    with recording(home) as bridge:
        bridge.call(session, "Hello.", f"Try {text}.", answer=f"Trying {text}.")
    said, place = problem("odd", "It said {text}.", text=text), {"time_ms": NOW_MS, "session": session}
    with closing(DecisionStore(home)) as store:
        store.add([Decision(feature="rules", action="deny", subject=f"./run {text}", reason=said, **place)])
    with closing(ReviewStore(home)) as ledger:
        ledger.commit(Steering(), Review(id=session, kind="plan", task="t", outcome="passed", feedback=text, **place))
    with closing(JudgeStore()) as store:
        engine, judges = Engine(Config(), store), [judge(lambda prompt: f"It ran {text}. {by_quality(prompt)}")]
        case = case_of(f"GOOD {text}", "Poor.", task=f"Try {text}.")
        asyncio.run(engine.decide(engine.plan(case, judges, Origin("agent", str(home), session)), judges))
    jobs = kobold.ServerStore("127.0.0.1-5001")
    with closing(jobs.store):
        jobs.save(kobold.ServerJob(session, f"Try {text}.", this_process(), 1.0, ended_at=2.0, session=session))
    with (data_dir() / "worker.log").open("a") as log:
        log.write(f"2026-12-18 12:00:00,000 7 ERROR A hook failed. [{session}]\nKeyError: {text}\n")
