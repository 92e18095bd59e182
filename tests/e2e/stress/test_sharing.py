"""Four real harnesses, two workbenches and commands use one state folder, and some of them are killed."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from random import Random

import psutil

import dshw
from dshw.base.paths import data_dir
from dshw.capture.store import CaptureStore
from dshw.guard.store import DecisionStore
from dshw.judge.store import JudgeStore
from tests.benchmarks.measure import DSHW, Terminal
from tests.support.attached import attached, until
from tests.support.guarding import bash, write_rules
from tests.support.judging import judge_server
from tests.support.scripted_model import Reply

STEPS = 6


class Auditor:
    """Remembers all that it has ever seen committed. At each look, all of that must still be there."""

    def __init__(self, homes):
        self._homes, self.seen = homes, set()

    def look(self):
        found = set()
        for home in self._homes:
            with CaptureStore(home) as calls, closing(DecisionStore(home)) as decisions:
                ended = calls.calls(lambda call: call.state == "ok")
                found |= {("call", call.session, call.id, repr(calls.payload(call.id))) for call in ended}
                found |= {("decision", each.session, each.call_id, each.action) for each in decisions.decisions()}
        with closing(JudgeStore()) as verdicts:
            found |= {("verdict", each.id) for each in verdicts.briefs() if each.status == "done"}
        assert self.seen <= found
        self.seen = found

    def count(self, *start):
        return sum(each[: len(start)] == start for each in self.seen)


def begin(harness, name):
    """Each step is a captured call and a decision of the guard's."""
    steps = [Reply(calls=(bash(f"touch denied {step}"),)) for step in range(STEPS)]
    return harness.start(f"Task {name}.", *steps, Reply("Done."), title=name, wait=False)


def status(harness, session):
    return next((each.status for each in dshw.Home(harness.home).sessions() if each.id == session), None)


def test_nothing_committed_is_lost_and_nobody_is_stuck(tmp_path, write_config):
    random, numbers = Random(11), count()
    folders = [tmp_path / str(number) for number in range(4)]
    with ExitStack() as stack:
        judge = stack.enter_context(judge_server())
        write_config(judge.config("cache: false"))
        write_rules()
        (tmp_path / "poor").write_text("Poor.")

        def start(folder):
            folder.mkdir()
            return stack.enter_context(attached(folder))

        with ThreadPoolExecutor() as pool:  # so that they also make the stores at the same time
            harnesses = list(pool.map(start, folders))
        auditor = Auditor([harness.home for harness in harnesses])
        benches = [stack.enter_context(Terminal(DSHW, "--home", harness.home)) for harness in harnesses[:2]]

        def wait_for(condition):
            def looked():
                auditor.look()
                for bench in benches:
                    bench.drain(0)
                return condition()

            until(looked, condition)

        def judging():
            (answer := tmp_path / f"{next(numbers)}.txt").write_text("GOOD")
            command = [DSHW, "judge", "compare", answer, tmp_path / "poor", "--task", answer.name, "--json"]
            return stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))

        def round_of_work(name, victim):
            asked, sessions = len(judge.requests), {harness: begin(harness, name) for harness in harnesses}
            doomed, spared = judging(), judging()
            steps = random.randrange(1, STEPS)
            wait_for(lambda: auditor.count("call", sessions[harnesses[-1]]) >= steps)
            with suppress(psutil.NoSuchProcess):
                victim()
            wait_for(lambda: any(doomed.args[-2] in json.dumps(request) for request in judge.requests[asked:]))
            doomed.kill()
            wait_for(lambda: all(status(harness, sessions[harness]) == "done" for harness in harnesses))
            verdict = json.loads(spared.communicate(timeout=60)[0])["id"]
            wait_for(lambda: auditor.count("verdict", verdict))
            return sessions

        def kill_workers():
            workers = [harness.worker() for harness in harnesses[2:]]
            for worker in workers:
                worker.kill()
            for harness, worker in zip(harnesses[2:], workers, strict=True):
                wait_for(lambda harness=harness, worker=worker: harness.status.worker not in (None, worker.pid))

        def kill_a_harness_and_a_workbench():
            harnesses.pop().kill()
            benches.pop().process.kill()
            benches.append(stack.enter_context(Terminal(DSHW, "--home", harnesses[1].home)))

        rounds = [round_of_work("one", kill_workers), round_of_work("two", kill_a_harness_and_a_workbench)]
        rounds.append(round_of_work("last", lambda: None))

        # Those whose worker was never killed have lost nothing at all, and the others nothing since.
        whole = [sessions[harness] for sessions in rounds for harness in harnesses[:2]] + [*rounds[-1].values()]
        wait_for(lambda: all(auditor.count("call", session) == STEPS + 2 for session in whole))  # with its title
        wait_for(lambda: all(auditor.count("decision", session) == STEPS for session in whole))
        for bench in benches:
            bench.press("1/last")
            bench.until("1 of 3")
            bench.press("\r\r")
            bench.until("Task last.")
    for path in data_dir().glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
