import shutil

from dshw.analysis.search.in_run import RunSearch
from dshw.analysis.transcript.messages import transcript_records
from dshw.home import FullHome
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call
from tests.support.cli import dshw, dshw_json
from tests.support.logs import HOSTILE, append, writer

EDIT = {"file_path": "a.py", "old_string": "x = 1", "new_string": "x = 2"}


def conversation():
    log = writer()
    log.turn("Fix it.")
    log.step("I will **edit**.", Call("edit", EDIT, "Edited."), think="A wombat did it.")
    log.steer("Run the tests first.")
    log.begin_step()
    log.fail({"message": "Slow down", "code": "RATE_LIMIT"}, retry=1, delay_ms=50)
    test = Call(
        "bash", {"command": "pytest"}, "1 failed\n[exit code: 1]", approval=(9, "allowed-once"), question="May I?"
    )
    log.answer("", test)
    log.finish_step(test)
    log.step("It still fails.")
    return log


def said(records):
    return [(each["role"], each["turn"], each["step"], each["text"]) for each in records]


def test_json_has_everything_in_the_order_in_which_it_happened(home):
    log = conversation()
    log.turn("Again.")
    log.begin_step()
    log.fail({"message": "No credit", "code": "QUOTA"})
    log.save(home)
    records = dshw_json("--home", home, "transcript", log.id)
    assert said(records) == [
        ("user", 1, None, "Fix it."),
        ("reasoning", 1, 1, "A wombat did it."),
        ("assistant", 1, 1, "I will **edit**."),
        ("tool", 1, 1, "Edited."),
        ("notice", 1, 2, "Run the tests first."),
        ("error", 1, 2, "Slow down"),
        ("tool", 1, 2, "1 failed\n[exit code: 1]"),
        ("approval", 1, 2, "May I?"),
        ("assistant", 1, 3, "It still fails."),
        ("user", 2, None, "Again."),
        ("error", 2, 1, "No credit"),
        ("error", 2, None, "No credit"),
    ]
    edit, test = (each for each in records if each["role"] == "tool")
    assert edit["edits"] == [{"path": "a.py", "old": "x = 1", "new": "x = 2"}]
    assert (test["tool"], test["status"], test["exit_code"]) == ("bash", "failed", 1)


def test_the_printout_is_folded_unless_full_and_a_pipe_gets_text_as_written(home):
    log, long_line = conversation(), "word " * 80 + "end"
    log.turn(HOSTILE)
    log.step(long_line, think="First line.\n" + "filler " * 60 + "\nA second thought.")
    log.save(home)
    folded, full = (dshw("--home", home, "transcript", log.id, *more).stdout for more in ((), ("--full",)))
    assert all(text in folded for text in ("I will **edit**.", "-x = 1", "+x = 2", "exit 1", "1 failed", long_line))
    assert [(text in folded, text in full) for text in ("A second thought.", "Edited.")] == [(False, True)] * 2
    assert "\x1b" not in full


def test_a_fork_starts_with_what_it_copied_even_if_its_parent_is_gone(home):
    parent = conversation()
    fork = parent.fork("fork", 1000)
    fork.turn("Try another way.")
    fork.step("Done.")
    parent.save(home), fork.save(home)
    copied = said(dshw_json("--home", home, "transcript", parent.id))
    shutil.rmtree(parent.folder(home))
    records = dshw_json("--home", home, "transcript", fork.id)
    assert said(records) == [*copied, ("user", 2, None, "Try another way."), ("assistant", 2, 1, "Done.")]
    assert [each["inherited"] for each in records] == [True] * len(copied) + [False] * 2


def test_a_subagent_is_set_in_under_its_call_only_when_asked_for(home):
    log, call = writer(), Call("subagent", {"description": "Count"}, "Seven.", ms=5000)
    log.turn("How many?")
    log.begin_step()
    log.answer("", call)
    child = log.subagent("Count")
    child.turn("Count them.")
    child.step("I count seven.")
    log.finish_step(call)
    log.step("There are seven.")
    log.save(home), child.save(home)
    alone, whole = (dshw_json("--home", home, "transcript", log.id, *more) for more in ((), ("--subagents",)))
    assert [each["text"] for each in whole] == [
        "How many?",
        "Seven.",
        "Count them.",
        "I count seven.",
        "There are seven.",
    ]
    assert alone == [each for each in whole if each["session"] == log.id]


def test_a_damaged_log_says_so_at_its_place_and_an_unknown_id_is_an_error(home):
    log = conversation()
    append(log.save(home), frame([{"type": "turn/start"}])[:-6])
    *_, answer, damage = dshw_json("--home", home, "transcript", log.id)
    assert (answer["text"], damage["role"]) == ("It still fails.", "error")
    assert dshw_json("--home", home, "transcript", "nothing", code=1)["error"]["code"] == "no_session"


def test_a_search_of_a_run_finds_each_part_on_its_own_row_and_keeps_up(home):
    log = conversation()
    path, reader = log.save(home), FullHome(home)
    watch = reader.watch(path)
    trace = watch.poll()

    def where(search, trace):
        return [(trace.span(id).kind, hit.part) for id, hits in sorted(search.hits(trace).items()) for hit in hits]

    assert where(RunSearch("x = 2"), trace) == [("tool", "arguments")]
    assert where(RunSearch("STILL fails"), trace) == [("model", "answer")]
    assert where(RunSearch("may i"), trace) == [("approval", "arguments")]
    assert where(RunSearch("callId"), trace) == []  # the log's own field names are not text
    search, written = RunSearch("wombat"), len(log.records)
    assert where(search, trace) == [("model", "reasoning")]
    log.turn("More.")
    log.step("Look.", Call("read", {}, "x" * 999 + "Wombat"))
    append(path, frame(log.records[written:]))
    assert where(search, watch.poll()) == [("model", "reasoning"), ("tool", "output")]


def test_every_recorded_call_and_answer_is_in_its_transcript(corpus):
    homes = sorted({path.parents[3] for path in corpus.glob("**/sessions/*/*/session*.jsonl*")})
    assert homes
    for path in homes:
        home = FullHome(path)
        for session in (each for each in home.sessions()[:4] if each.status != "unreadable"):
            transcript = home.transcript(session.log)
            records = [each for each in transcript_records(transcript) if not each["inherited"]]
            spans = transcript.trace.spans
            assert sum(each["role"] == "tool" for each in records) == sum(span.kind == "tool" for span in spans)
            answered = {(each["turn"], each["step"]) for each in records if each["role"] == "assistant"}
            assert answered >= {(span.turn, span.step) for span in spans if span.kind == "model" and span.detail}
