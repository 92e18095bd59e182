import pytest

import dshw
from dshw.analysis.requests.cache_misses import changes_behind
from dshw.home import FullHome
from dshw_tui.demo.writer import Call
from dshw_tui.findings.text.details import miss_diff
from dshw_tui.text.lines import text_of
from tests.support.calls import message, recording
from tests.support.logs import first, simple, writer

PRICES = "prices: [{model: mine, input: 3, cache_read: 1, cache_write: 5, output: 9}]"


def talk(log, after_ms=5):
    log.turn(f"Prompt {len(log.records)}", after_ms)
    log.step("Yes.")
    return log


def usage_of_last_answer(log):
    return next(record for record in reversed(log.records) if record["type"] == "assistant/message")["data"]["usage"]


def misses(home, log):
    found = FullHome(home).explain(log.save(home))
    return [(each, changes_behind(each.miss, found.session)) for each in found.occurrences if each.miss]


def new_header(log, **changes):
    log.emit("request/header", {"header": first(log, "request/header")["data"]["header"] | changes})


def replace(log, kind, text):
    old = first(log, kind)
    data = old["data"].get("message", old["data"]) | {"content": [{"type": "text", "text": text}]}
    data = old["data"] | {"message": data} if "message" in old["data"] else data
    log.emit(kind, data, surfaceOp={"op": "replace", "startSeq": old["seq"], "endSeq": old["seq"]})


def test_a_cold_start_and_a_warm_run_raise_no_alarm(home):
    log = talk(talk(simple(), after_ms=86_400_000))
    fork = log.fork("fork", 1000)
    fork.let_cache_expire()
    assert misses(home, log) == misses(home, talk(fork)) == []


def test_a_change_that_the_cache_survived_is_no_miss(home):
    log = simple()
    new_header(log, config={"provider": "deepseek-official", "model": "deepseek-v4-pro", "maxTokens": 9})
    assert misses(home, talk(log)) == []


def test_when_nothing_changed_the_pause_is_given_and_the_tokens_are_priced(home, write_config):
    write_config(PRICES)
    log = talk(writer(model="mine"))
    log.let_cache_expire()
    ((finding, changes),) = misses(home, talk(log, after_ms=7_500_000))
    tokens = first(log, "assistant/message")["data"]["usage"]["inputTokens"]
    assert (
        finding.problem.message
        == f"The cache missed {tokens:,} tokens although nothing changed, after a pause of 2h05m."
    )
    assert (finding.cost_usd, finding.estimated, changes) == (pytest.approx(tokens * (3 - 1) / 1e6), False, [])

    usage = usage_of_last_answer(log)
    usage["cacheWriteTokens"], usage["inputTokens"] = usage["inputTokens"], 0
    assert misses(home, log)[0][0].cost_usd == pytest.approx(tokens * (5 - 1) / 1e6)


CONFIG = {"provider": "deepseek-official", "model": "deepseek-v4-pro"}
CHANGES = {
    "settings": (lambda log: new_header(log, config=CONFIG | {"reasoningEffort": "max"}), "+max"),
    "system": (lambda log: replace(log, "system/message", "Be brief."), "+Be brief."),
    "tools": (
        lambda log: new_header(log, tools=first(log, "request/header")["data"]["header"]["tools"][::-1]),
        "+subagent",
    ),
    "message": (lambda log: replace(log, "user/message", "Another prompt"), "+Another prompt"),
    "pruning": (lambda log: replace(log, "tool/result", "(cut)"), "+(cut)"),
}


@pytest.mark.parametrize("cause", CHANGES)
def test_each_cause_comes_with_its_diff(home, cause):
    change, line = CHANGES[cause]
    log = simple()
    change(log)
    log.let_cache_expire()
    ((finding, (diff,)),) = misses(home, talk(log))
    assert finding.miss.causes == (cause,)
    assert line in diff.lines()


def test_of_several_changes_the_first_is_named_also_in_a_fork(home):
    log = simple().fork("fork", 1000)
    for cause in ("message", "tools", "system"):
        CHANGES[cause][0](log)
    log.let_cache_expire()
    ((finding, _),) = misses(home, talk(log))
    assert finding.miss.causes == ("system", "tools", "message")


def test_a_server_that_never_reports_a_cache_does_not_miss(home):
    log = writer(model="local")
    for _ in range(3):
        talk(log).let_cache_expire()
    assert misses(home, log) == []
    talk(talk(log))  # now it has shown that it has one
    assert [finding.cost_usd for finding, _ in misses(home, log)] == [None] * 3


def test_a_dear_miss_outranks_a_cheap_loop(home):
    log = writer()
    log.turn("Go.")
    for _ in range(4):
        log.step("", Call("ls", {}))
    log.step(" ".join(map(str, range(130_000))))
    talk(log).let_cache_expire()
    kinds = [finding.kind for finding in FullHome(home).explain(talk(log).save(home)).findings]
    assert kinds == ["cache_miss", "loop"]


def capture(bridge, log, record, *texts, **options):
    """A call that ends when that record was logged."""
    number = bridge.begin(log.id, *texts, step=(record["data"].get("turn"), record["data"].get("step")), **options)
    finish = {"type": "finish", "reason": {"kind": "stop"}}
    bridge.recorder.add("call_end", {"call": number, "time": record["time"], "chunks": [finish]})


def test_captures_show_what_the_log_cannot(home):
    log = talk(writer())
    log.let_cache_expire()
    talk(log).let_cache_expire()
    log.compact("In short.")
    one, two, summary = (each for each in log.records if each["type"] in ("assistant/message", "compaction/summary"))
    assert sorted(finding.miss.cause for finding, _ in misses(home, log)) == ["nothing", "unknown"]
    with recording(home) as bridge:
        capture(bridge, log, one, message("It is 10:00", "system"), "a")
        capture(bridge, log, two, message("It is 10:01", "system"), "a", "b")
        capture(
            bridge, log, summary, message("It is 10:01", "system"), "a", "Sum up", purpose="compaction", effort="off"
        )
    found = {finding.miss.cause: [c.lines() for c in changes] for finding, changes in misses(home, log)}
    assert found == {"system": [["-It is 10:00", "+It is 10:01"]], "settings": [["+off"]]}


@pytest.mark.parametrize("is_a_setting", [False, True], ids=["format 3 on", "older"])
def test_the_diff_starts_with_the_cause_however_much_else_changed(home, is_a_setting):
    log = talk(writer())
    tools = [{"name": f"tool{number}"} for number in range(40)]
    if is_a_setting:
        first(log, "request/header")["data"]["header"]["system"] = "Be thorough."
        new_header(log, tools=tools, system="Be brief.")
    else:
        new_header(log, tools=tools)
        replace(log, "system/message", "Be brief.")
    log.let_cache_expire()
    ((finding, changes),) = misses(home, talk(log))
    assert (finding.miss.cause, changes[0].part, changes[0].name) == ("system", "message", "system")
    shown = [text_of(line).strip() for line in miss_diff(finding.miss, dshw.Home(home).sessions()[0], 3, 12)]
    assert (shown[0], shown[2], shown[-1]) == ("system prompt", "+Be brief.", "Other changes: 43")
