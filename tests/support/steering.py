"""A judge that reads its evidence, and the moves of an agent that it steers."""

from contextlib import closing

from dshw.steering.store import ReviewStore
from tests.support.attached import until
from tests.support.judging import shown, tagged
from tests.support.scripted_model import Call, Reply

PROOF = "3 passed"
FINDING = '<finding evidence="A" action="Run the tests">The tests were never run</finding>'


def by_proof(prompt):
    """Passes work whose evidence holds PROOF. Other work fails one criterion, with a finding."""
    first, second = shown(prompt)
    work_first = not first.startswith("No work")
    work = first if work_first else second
    weak = PROOF not in work and ("Output match:" in prompt or "Verification design:" in prompt)
    letters = ("R" if weak else "B", "T")
    return tagged(*(letters if work_first else letters[::-1]), before=FINDING if weak and work_first else "Fine.")


def use(tool, **arguments):
    return Reply(calls=(Call(tool, arguments),))


def write(name):
    return use("write", file_path=name, content="x = 1\n")


def run_tests():
    return use("bash", command="echo $((1 + 2)) passed # pytest", description="Run the tests")


def untested_work(stem):
    """Enough calls for the smart mode, and a claim that nothing supports."""
    return (*(write(f"{stem}{number}.py") for number in range(3)), Reply("Done. All tests pass."))


def cycles_in(home, session=None):
    with closing(ReviewStore(home)) as ledger:
        return ledger.reviews(session)


def story(cycles):
    """Each as its kind, its outcome or the reason for its skip, and its action."""
    return [
        (each.kind, each.reason.code if each.outcome == "skipped" else each.outcome, each.action) for each in cycles
    ]


def told(harness, session):
    return story(cycles_in(harness.home, session))


def interrupted(harness, judge, begin, blow=None):
    """`begin` starts a session. While the judge holds its request, `blow` strikes, or else the worker is killed."""
    asked, session = len(judge.requests), begin()
    until(lambda: len(judge.requests) > asked, "the judge to be asked")
    if blow:
        blow(session)
    else:
        (worker := harness.worker()).kill()
        until(lambda: harness.status.worker not in (None, worker.pid), "another worker")
    harness.control("settle")
    return session
