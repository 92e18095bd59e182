"""Homes that nobody would wish on a program: damaged logs, and hostile text wherever text can go."""

import copy
import threading
from contextlib import closing
from itertools import count
from random import Random

from dshw.base.errors import problem
from dshw.base.text import encodable
from dshw.guard.store import Decision, DecisionStore
from dshw.live import runs
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support import planted
from tests.support.calls import recording
from tests.support.capabilities import skill
from tests.support.live_runs import LiveHome, held_call, stands
from tests.support.logs import HOSTILE, NOW_MS, framed, plain, put, simple, writer

_WRONG_VALUES = (None, "", HOSTILE, -1, 0, 10**18, -(10**30), 1e308, 0.5, True, [], {}, [[{}]], {"type": None})


def hostile(home, _random):
    planted.hostile(home)
    planted.with_secrets(home)
    planted.handed_down(home)
    log = writer("wide", cwd=HOSTILE[:40], model=HOSTILE)
    log.title("数" * 3000)
    log.turn("\u0301" * 300 + "x" * 20_000 + "\n" * 3000)
    child, asked = log.subagent(HOSTILE), Call("bash", {"command": HOSTILE}, "\t\r" * 500, approval=(5, HOSTILE))
    log.step("", asked, Call("subagent", {"description": HOSTILE}, f"started subagent {child.id}"))
    for _ in range(4):
        log.step(HOSTILE, Call("write", {"file_path": HOSTILE, "content": HOSTILE}, error=HOSTILE, ms=0))
    log.compact(HOSTILE)
    log.begin_step()
    child.records[0]["parentSession"] = child.id
    for each in (log, child):
        each.save(home)

    skill(home / "skills", "hostile", HOSTILE.replace("\ud83d", ""), name="'[/b]'")
    with recording(home) as bridge:
        bridge.call(log.id, HOSTILE, answer=HOSTILE, model=HOSTILE, tools=[HOSTILE])
        bridge.call(log.id, HOSTILE, "", answer=HOSTILE, status=429, step=(1, 2))
        bridge.call(HOSTILE, purpose=HOSTILE, step=(None, None))
        bridge.stream(bridge.begin(log.id, HOSTILE, step=(9, 9)), HOSTILE)
    place = {"session": log.id, "turn": 1, "step": 1, "call_id": asked.id, "tool": "bash"}
    why = problem("rule", "{why}", why=HOSTILE)
    with closing(DecisionStore(home)) as store:
        store.add([Decision(time_ms=NOW_MS, feature="rules", action="ask", subject=HOSTILE, reason=why, **place)])


def damaged(home, random):
    """The demo's stories, each spoilt in its own way, among files that are hardly logs at all."""
    for log in stories.stories(NOW_MS):
        put(home, log, random.choice((_with_wrong_values, _with_wrong_values, _shuffled, _with_bad_bytes))(log, random))
    for number, data in enumerate((b"", b"\x28\xb5\x2f\xfd", random.randbytes(500), frame([[], 1, None, {}]))):
        put(home, writer(f"junk {number}"), data)
    put(home, log := writer("only a header"), frame(log.records))
    put(home, log := simple("from the future"), framed(log.records), "session.v99.jsonl.zstd")
    put(home, log := simple("plain"), plain(log.records)[:-30], "session.v4.jsonl")
    (writer("a folder").folder(home) / "session.v4.jsonl.zstd").mkdir(parents=True)


def _with_wrong_values(log, random):
    records = copy.deepcopy(log.records)
    for record in random.choices(records, k=len(records) // 4):
        holder, key = random.choice(list(_slots(record)))
        holder[key] = copy.deepcopy(random.choice(_WRONG_VALUES))
    return framed(records)


def _slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value[:3]):
        yield value, key
        if isinstance(item, dict | list):
            yield from _slots(item)


def _shuffled(log, random):
    """Some events are lost, some repeated and some out of place."""
    header, *events = log.records
    for _ in range(len(events) // 8):
        events[random.randrange(len(events))] = random.choice(events)
    return framed([header, *events])


def _with_bad_bytes(log, random):
    data = bytearray(framed(log.records))
    for _ in range(5):
        data[random.randrange(len(data))] ^= 0xFF
    return data[: random.randrange(len(data) // 2, len(data))]


def live(home, random, stack):
    """More live runs than fit, one of which keeps changing what it waits for, with hostile text in every field."""
    home.mkdir()
    made = stack.enter_context(LiveHome(home))
    log = made.waiting(HOSTILE, HOSTILE, cwd=HOSTILE[:40])
    made.looping("loop")
    made.asking("question", f"{HOSTILE} Which one?")
    for number in range(random.randrange(12)):
        made.working(f"run {number}", ago_ms=1000 * number)
    text, over, random = encodable(HOSTILE), threading.Event(), Random(random.random())
    calls = (
        held_call("a", "bash", runs.GuardPreview("ask", text, text), command=text),
        held_call("b", "write", matched=True, file_path=text, content=text * 200),
        runs.RunCall(id="c", tool=text, arguments="{not JSON", replacement=text, edited=True),
        runs.RunCall(id="d", tool="", arguments="", output=text, failed=True),
    )
    options = (runs.Option(text, text),) * 30
    questions = (
        runs.UserQuestion(id="", text=text, detail=text),
        runs.UserQuestion(id="b", text="", options=options, multiple=True),
    )

    def change():
        for id in map(str, count()):
            kind = random.choice(("approval", "question", "request", "calls", "calls", "result"))
            facts = {"calls": tuple(random.sample(calls, random.randrange(5))), "reason": random.choice(("", text))}
            facts |= {"questions": questions} if kind == "question" else {"breakpoint": random.choice(("", text))}
            state = stands(log, id, kind, editable=random.random() < 0.7, **facts)
            made.publish(*random.choice(([state], [state], [state], [state], [])))
            for _ in range(random.randrange(1, 40)):
                if over.wait(0.05):
                    return
                if made.take_orders(state, receipt=random.choice(("", "", "answered"))):
                    break

    (harness := threading.Thread(target=change)).start()
    stack.callback(harness.join)
    stack.callback(over.set)
