"""What we say the harness will refuse, against what it does refuse. One harness process serves every test."""

import os
import random
import shutil
import tracemalloc
from collections import Counter

import pytest

import dshw
from dshw.pricing.table import PriceTable
from dshw.sessions.catalog import SessionCatalog
from dshw.sessions.dsh.blockers import find_blockers
from dshw.sessions.dsh.layout import look_at
from dshw.sessions.dsh.writer import frame
from dshw.sessions.follower import summarise
from dshw.sessions.problems import RELEASE
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support import harness, scripted_model
from tests.support.logs import NOW_MS, codes, first, framed, plain, put, simple, spans, trace_of, writer
from tests.support.mutations import mutated, records_of, renamed
from tests.support.scripted_model import Reply, ScriptedModel

SEED = int(os.environ.get("REFUSAL_SEED", "1"))
MUTANTS = 300


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A harness, its home, and the logs of some real runs, which have been moved out of the home."""
    home, workspace = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("workspace")
    (workspace / "notes.txt").write_text("Buy milk.\n")
    calls = (
        scripted_model.Call("read", {"file_path": "notes.txt"}),
        scripted_model.Call("bash", {"command": "exit 3", "description": "Fail"}),
        scripted_model.Call("subagent", {"description": "Count", "prompt": "Count the notes."}),
    )
    with ScriptedModel(pace=0) as model, harness.Harness(model, home, workspace) as dsh:
        model.on("Count the notes.", Reply("One."))
        parent = dsh.start("My notes?", Reply("Busy", status=429), Reply(calls=calls), Reply("Milk."), title="Notes")
        dsh.control("fork", id=parent, after="tool/call")
        dsh.say(dsh.control("fork", id=parent, after="turn/end"), "And now?", Reply("Still milk."))
        dsh.control("command", id=parent, line="/compact")
        dsh.control("settle")
        recorded = [records_of(path) for path in home.glob("sessions/*/*/*.zstd")]
        yield dsh, home, sorted(recorded, key=len)


@pytest.fixture
def dsh(started):
    return started[0]


@pytest.fixture
def home(started):
    shutil.rmtree(started[1] / "sessions")
    (started[1] / "sessions").mkdir()
    return started[1]


@pytest.fixture
def healthy(started):
    return [*started[2], *(story.records for story in stories.stories(NOW_MS))]


def verdicts(dsh, home, mutants):
    """For each: what was changed, our problems if we say that it is refused, and the harness's reason."""
    paths = [mutant.save(home) for mutant in mutants]
    theirs = dsh.control("refusals", ids=[mutant.id for mutant in mutants])
    sessions = {session.log: session for session in dshw.Home(home).sessions()}
    ours = [sessions[str(path)].harness_refuses and sessions[str(path)].problems for path in paths]
    return list(zip((mutant.change for mutant in mutants), ours, theirs, strict=True))


def test_the_claims_are_about_the_installed_harness():
    assert harness.RELEASE == RELEASE, "read the new loader, bring sessions/loader up to date, and raise RELEASE"


def test_no_healthy_log_is_accused(dsh, home, healthy):
    found = verdicts(dsh, home, [renamed(records, f"healthy-{n}") for n, records in enumerate(healthy)])
    assert found == [("none", False, None)] * len(healthy)


def test_we_agree_with_the_harness_about_logs_with_one_change(dsh, home, healthy, started, record_property):
    chance = random.Random(SEED)
    sources = [*healthy, *started[2] * 3]  # real runs have more kinds of event than the demo's
    found = verdicts(dsh, home, [mutated(chance.choice(sources), f"mutant-{n}", chance) for n in range(MUTANTS)])
    disagreements = [(change, ours, theirs) for change, ours, theirs in found if bool(ours) != bool(theirs)]
    refused = sum(bool(theirs) for *_, theirs in found)
    record_property("agreement", f"{MUTANTS - len(disagreements)} of {MUTANTS}, {refused} refused, seed {SEED}")
    assert 0.3 < refused / MUTANTS < 0.8
    assert [each for each in disagreements if each[1]] == []
    assert len(disagreements) <= 0.02 * MUTANTS, disagreements


def in_format_3(log):
    """As harness 0.1.5 wrote it: results in a wrapper, and the harness's own messages as a plugin's."""
    log.records[0]["version"] = 3
    for record in log.records[1:]:
        message = record["data"].get("message", {})
        if record["type"] == "system/message":
            message["source"] = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
        elif record["type"] == "tool/result":
            wrapper = {name: message.pop(name) for name in ("toolCallId", "content", "isError")}
            message |= {"role": "user", "content": [{"type": "tool-result", **wrapper}]}
    return log


def test_a_log_of_format_3_is_held_to_the_same_rules(dsh, home):
    log = in_format_3(simple())
    for expected in ([], ["unpaired_call"]):
        path = put(home, log, framed(log.records), "session.v3.jsonl.zstd")
        (theirs,) = dsh.control("refusals", ids=[log.id])
        assert (codes(dshw.Home(home).trace(path).session), bool(theirs)) == (expected, bool(expected))
        first(log, "tool/call")["data"]["name"] = "another"


@pytest.mark.parametrize(("field", "expected"), [("cwd", []), ("id", []), ("origin", ["bad_header"])])
def test_half_a_surrogate_pair_in_the_header_is_judged_like_any_text(dsh, home, field, expected):
    records = simple().records
    records[0][field] = "/work/\ud83d"
    mutant = renamed(records, records[0]["id"])
    assert codes(dshw.Home(home).trace(mutant.save(home)).session) == expected
    assert bool(*dsh.control("refusals", ids=[mutant.id])) == bool(expected)


def pruned():
    log = simple()
    original = first(log, "tool/result")
    seq, data = original["seq"], original["data"]
    log.turn("Again")
    log.emit("compaction/prune", {"shadowedRange": {"start": seq, "end": seq}, "shadowedSeqs": [seq]} | TOKENS)
    shorter = dict(reversed(data.items())) | {"message": data["message"] | {"content": []}}
    log.emit("tool/result", shorter, sourceEventSeqs=[seq], surfaceOp={"op": "replace", "startSeq": seq, "endSeq": seq})
    return log, log.records[-1]["data"], {"meta": {"changed": True}}


def nested():
    log = simple()
    log.turn("Again")
    call = {"rootCallId": "a", "parentCallId": "a", "subCallId": "a.1", "name": "read", "arguments": {"n": 1}}
    log.emit("tool/ptc-dispatch-start", call)
    log.emit("tool/ptc-dispatch", call | {"isError": False, "content": []})
    return log, log.records[-1]["data"], {"arguments": {"n": 2}}


def tool_added():
    log = simple()
    log.turn("Again")
    log.begin_step()
    block = {"type": "tool-addition", "toolName": "grep"}
    message = {"id": "m", "role": "developer", "source": {"kind": "tools"}, "content": [block]}
    header = {"headerSeq": first(log, "request/header")["seq"]}
    log.emit("developer/message", log.place | header | {"message": message}, surfaceOp="append")
    return log, block, {"toolName": "undefined"}


def image_offloaded():
    log = simple()
    prompt = first(log, "user/message")
    image = {"attachmentId": "sha256:" + "0" * 64, "mediaType": "image/png", "width": 1, "height": 1, "bytes": 1}
    prompt["data"]["content"].append({"type": "image", "attachment": image})
    log.emit("image/offload", {"targets": [target := {"seq": prompt["seq"], "imageIndexes": [0]}]})
    return log, target, {"imageIndexes": [1]}


def delivered():
    log = simple()
    log.emit(DELIVERY, data := {"sessionFormatVersion": 4, "throughSeq": 3, "sessionId": log.id})
    return log, data, {"sessionId": "another"}


def delivered_to_the_parent():
    fork = delivered()[0].fork("fork", 1000)
    return fork, first(fork, DELIVERY)["data"], {"throughSeq": 999}


def crashed_while_compacting():
    log = simple()
    log.turn("Again")
    log.emit("compaction/start", {"compactionId": "c", "turn": 2})
    log.end_turn("interrupted")
    log.emit("session/end-seed", {})
    return log, log.records[-1], {"type": "plugin:blank", "ignorable": True}


TOKENS = {"shadowedTokenCount": 5}
DELIVERY = "session-log-deepseek/delivery-accepted"


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (pruned, "bad_surface"),
        (nested, "unpaired_call"),
        (tool_added, "bad_reference"),
        (image_offloaded, "bad_reference"),
        (delivered, "bad_reference"),
        (delivered_to_the_parent, "bad_event"),
        (crashed_while_compacting, "bad_order"),
    ],
)
def test_a_rare_event_is_accepted_until_it_is_spoilt(dsh, home, make, code):
    log, part, change = make()
    assert (codes(trace_of(home, log).session), dsh.control("refusals", ids=[log.id])) == ([], [None])
    part |= change
    assert codes(trace_of(home, log).session) == [code]
    assert dsh.control("refusals", ids=[log.id]) != [None]


def copy_to(path, folder):
    return shutil.copytree(path.parent, path.parents[2] / folder) / path.name


def uncompressed(home, log):
    log.save(home).unlink()
    return put(home, log, plain(log.records), "session.v4.jsonl")


def same_id(home, log):
    log.save(home)
    return simple("stray", cwd="/work/yard").save(home)


def loose(home, log):
    path = log.save(home)
    return shutil.copy(path, path.parents[1] / "old.jsonl.zstd")


STRAYS = {
    "a plain log": (uncompressed, "home_blocked", 1),
    "a plain copy beside": (
        lambda home, log: put(home, log, plain(log.records), "session.v4.jsonl"),
        "home_blocked",
        1,
    ),
    "a log outside a folder": (loose, "home_blocked", 0),
    "a copied folder": (lambda home, log: copy_to(log.save(home), "--work-shop--/copy"), "home_unlistable", 1),
    "a copy elsewhere": (lambda home, log: copy_to(log.save(home), f"--other--/{log.id}"), "home_unlistable", 2),
    "a duplicate id": (same_id, "home_unlistable", 2),
    "a wrong name": (
        lambda home, log: put(home, log, framed(log.records), "session.v5.jsonl.zstd"),
        "home_unlistable",
        1,
    ),
    "a backup": (lambda home, log: put(home, log, plain(log.records), "session.v4.jsonl.bak"), None, 0),
    "a log in one frame": (lambda home, log: put(home, log, frame(log.records)), None, 1),
}


@pytest.mark.parametrize("stray", STRAYS)
def test_we_name_what_blocks_a_home_exactly_when_the_harness_cannot_list_it(dsh, home, stray):
    add, code, refused = STRAYS[stray]
    for name in ("one", "two", "stray"):
        simple(name).save(home)
    catalog = SessionCatalog(home, PriceTable())
    assert list(catalog.refresh())[-1].blockers == ()
    path = add(home, simple("stray"))

    blockers, (*_, listing) = find_blockers(home), SessionCatalog(home, PriceTable()).refresh()
    assert [(each.code, str(path) in each.message) for each in blockers] == ([(code, True)] if code else [])
    assert list(listing.blockers) == blockers
    assert sum(session.harness_refuses for session in listing.sessions) == refused
    for session in listing.sessions:
        assert dshw.Home(home).trace(session.folder).session.problems == session.problems
    if code:
        assert list(catalog.refresh())[-1].blockers == listing.blockers
        with pytest.raises(RuntimeError):
            dsh.control("list")
    else:
        assert simple("one").id in dsh.control("list")


def test_a_refusal_names_the_fault_its_place_and_the_release(tmp_path):
    log = simple()
    del (prompt := first(log, "user/message"))["data"]["id"]
    trace = trace_of(tmp_path, log)
    assert [problem.message for problem in trace.session.problems] == [
        f"This session needs `dshw repair`. Harness {RELEASE} will refuse this log. "
        f"user/message at seq {prompt['seq']}, line {prompt['seq'] + 2}: "
        "Its data.id is missing, invalid or not allowed."
    ]
    (mark,) = spans(trace, "damage")
    assert (mark.seq, mark.turn, trace.session.partial) == (prompt["seq"], 1, False)
    for _ in ("from the log", "from the index"):
        assert dshw.Home(tmp_path).sessions()[0].problems == trace.session.problems


def test_an_event_of_a_later_harness_is_no_fault(tmp_path):
    log = simple()
    log.emit("subagent-name/bound", {"name": "helper"})
    session = trace_of(tmp_path, log).session
    assert (codes(session), session.harness_refuses) == (["later_event"], False)
    assert RELEASE in session.problems[0].message


def test_a_home_of_plain_logs_is_not_blocked_until_a_compressed_one_joins_it(tmp_path):
    for name in ("one", "two"):
        uncompressed(tmp_path, simple(name))
    assert find_blockers(tmp_path) == []
    stray = simple("three").save(tmp_path)
    assert [each.params["path"] for each in find_blockers(tmp_path)] == [str(stray)]


def test_checking_keeps_no_text(tmp_path):
    def peak(steps):
        log = writer(f"{steps} steps")
        log.turn("Go")
        for _ in range(steps):
            log.step("", Call("read", {}, os.urandom(25_000).hex()))
        path = put(tmp_path, log, framed(log.records))
        tracemalloc.start()
        try:
            assert summarise(look_at(str(path)), PriceTable()).problems == ()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(300) < peak(30) + 1_000_000  # with 13 MB more text


def in_format_0(log):
    """As harness 0.1.2 wrote it: streams as events of their own, and the system prompt in the request's header."""
    header, *events = in_format_3(log).records
    del header["isSeeded"]
    records = [header | {"version": 0}]
    for event in (each for each in events if each["type"] != "system/message"):
        data, cited = event["data"], []
        for chunk in (each["chunk"] for each in data.pop("stream", ()) if "chunk" in each):
            cited.append(len(records) - 1)
            place = {"turn": data["turn"], "step": data["step"], "chunk": chunk}
            records.append({"type": "assistant/chunk", "seq": cited[-1], "time": event["time"], "data": place})
        if event["type"] == "request/header":
            data["header"]["system"] = "Be brief."
        event.pop("sourceEventSeqs", None)
        records.append(event | {"seq": len(records) - 1} | ({"sourceEventSeqs": cited} if cited else {}))
    log.records = records
    return log


def added(kind, data, **envelope):
    return lambda log: log.emit(kind, data, **envelope)


OLD_FAULTS = {
    "none": (lambda log: None, None),
    "half a pair in a name": (lambda log: first(log, "request/context")["data"].update(model="\ud83d"), None),
    "half a pair in a choice": (added("sandbox/mode", {"mode": "\ud83d"}), "bad_event"),
    "a plugin's kind": (lambda log: first(log, "user/message")["data"]["source"].update(kind="mine"), "bad_event"),
    "an extra field": (lambda log: first(log, "step/end")["data"].update(extra=1), "bad_event"),
    "an ignorable event": (added("plugin:mine", {}, ignorable=True), "unknown_event"),
    "an old subagent": (added("subagent/descriptor", {"version": 2, "mode": "one-shot", "provider": "a"}), "bad_event"),
    "no depth": (lambda log: log.records[0].pop("delegationDepth"), "bad_header"),
    "a chunk too few": (lambda log: first(log, "assistant/message")["sourceEventSeqs"].pop(), "bad_surface"),
    "a changed call": (lambda log: first(log, "tool/call")["data"].update(name="other"), "unpaired_call"),
    "a prompt from before ids": (lambda log: [first(log, "user/message")["data"].pop(k) for k in ("id", "role")], None),
}


@pytest.mark.parametrize("fault", OLD_FAULTS)
def test_a_log_of_format_0_is_refused_exactly_when_its_migration_fails(dsh, home, fault):
    (spoil, code), log = OLD_FAULTS[fault], in_format_0(simple())
    spoil(log)
    session = dshw.Home(home).trace(put(home, log, framed(log.records), "session.jsonl.zstd")).session
    assert (codes(session), dsh.control("refusals", ids=[log.id]) != [None]) == ([code] if code else [], bool(code))


def test_the_upstream_logs_that_migration_refuses_are_named(corpus):
    """The harness gives the same 31, but takes long over a home with so many old subagents."""
    refused = [each for each in dshw.Home(corpus / "homes" / "upstream").sessions() if each.harness_refuses]
    assert Counter(codes(each)[0] for each in refused) == {"bad_event": 22, "bad_header": 8, "bad_order": 1}


@pytest.mark.parametrize("name", ["current", "v3", "v0", "v0-early", "uncompressed", "upgraded"])
def test_no_log_of_a_healthy_recorded_home_is_accused(corpus, name):
    home = corpus / "homes" / name
    assert [(each.id, each.problems) for each in dshw.Home(home).sessions() if each.harness_refuses] == []
    assert find_blockers(home) == []


def test_each_recorded_refusal_is_named(corpus):
    sessions = dshw.Home(corpus / "faults" / "refused").sessions()
    assert {each.folder.name: each.harness_refuses and codes(each)[0] for each in sessions} == {
        "healthy": False,
        "header-extra-key": "bad_header",
        "header-lost": "no_header",
        "message-without-id": "bad_event",
        "one-frame": "bad_framing",
        "result-without-tool-source": "bad_event",
        "wrong-folder": "wrong_folder",
    }
