"""`dshw judge`, as a user runs it."""

import json
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from dshw.judge.presets import PRESETS
from dshw.judge.prompts import NO_WORK
from dshw.settings.loading import load_config
from tests.support import manual
from tests.support.attached import until
from tests.support.cli import dshw, dshw_json
from tests.support.judging import block, judge_server, shown, tagged
from tests.support.kobold import picture
from tests.support.logs import HOSTILE, simple


@pytest.fixture
def server(write_config):
    for name, text in {"good": "A GOOD answer.", "bad": "A poor answer.", "worse": "No."}.items():
        Path(name).write_text(text)
    with judge_server() as fake:
        write_config(fake.config("retries: 0") + "prices: [{model: fake, input: 1, output: 10}]")
        yield fake


COMPARE = ("judge", "compare", "bad", "good", "--task", "Answer.")


def test_compare_states_its_plan_and_then_its_verdict(server):
    assert dshw_json(*COMPARE, "--dry-run")["requests"] == 6
    assert server.requests == []
    done = dshw(*COMPARE)
    assert done.stderr.startswith("Planned requests: 6 to fake, about 3.3k tokens in and $0.06")
    assert done.stdout.startswith("✓ B wins · the same in both orders\n")
    assert "6 requests · 6.0k → 600 tokens · $0.0120" in done.stdout
    verdict = dshw_json(*COMPARE)
    assert (verdict["winner"], verdict["cached_calls"], verdict["cost_usd"], len(server.requests)) == ("b", 6, 0, 6)
    assert verdict["scores"] == pytest.approx({"a": (0.8 * 4 + 0.2 * 9) / 19, "b": (0.8 * 18 + 0.2 * 9) / 19})
    assert dshw_json("judge", "list")[0]["id"] == verdict["id"]
    assert dshw_json("judge", "show", verdict["id"][:6]) == verdict
    assert "<<<CANDIDATE_A" in dshw("judge", "show", verdict["id"], "--raw").stdout


def test_flags_replace_the_configured_judges_and_pass_on_no_key(server, write_config, monkeypatch):
    monkeypatch.setenv("MINE", "made-up")
    write_config(f"judge: {{models: [{{model: fake, base_url: '{server.url}', key_env: MINE}}]}}")
    Path("shot.png").write_bytes(picture())
    with judge_server() as other:
        flags = ["--criteria", "writing", "--repeats", 1, "--image", "shot.png", "--context", "worse"]
        verdict = dshw_json(*COMPARE, "--base-url", other.url, "--model", "m", *flags)
    assert (verdict["criteria"][0]["id"], verdict["cost_usd"]) == ("brief_adherence", None)
    assert [(body["model"], body["key"]) for body in other.requests] == [("m", None)] * 4  # one checks that it sees
    assert [len(body["messages"][0]["content"]) for body in other.requests if "logprobs" in body] == [2] * 3
    assert block(other.requests[0]["messages"][0]["content"][0]["text"], "CONTEXT") == "No."
    dshw_json(*COMPARE, "--model", "bigger")
    assert {(body["model"], body["key"]) for body in server.requests} == {("bigger", "Bearer made-up")}


def test_select_track_and_best_of(server):
    ranked = dshw_json("judge", "select", "bad", "worse", "good", "--task", "Answer.")
    assert (ranked["ranking"], ranked["tie"], ranked["comparisons"]) == ([2, 0, 1], False, 3)
    tracked = dshw_json("judge", "track", "worse", "bad", "good", "--task", "Answer.", "--at", 3, "--at", 1)
    assert (tracked["checkpoints"], len(tracked["scores"])) == (["1", "3"], 2)
    assert dshw("judge", "best-of", 2, "--task", "Answer.").stdout.endswith("The best draft\nA GOOD draft.\n")


def test_sessions_are_accepted_compared_tracked_and_replayed(server, home):
    plain, good = simple("plain"), simple("good")
    good.turn("Go on.")
    good.step("All GOOD.")
    for log in (plain, good):
        log.save(home)

    def judged(*args):
        return dshw_json("--home", home, "judge", "session", *args)

    assert [judged(log.id)["reasons"] for log in (plain, good)] == [["baseline", "mean", "criterion"], []]
    assert judged(plain.id, good.id)["winner"] == "b"
    assert judged(good.id, "--progress")["checkpoints"] == ["1.1", "1.2", "2.1"]
    asked = len(server.requests)
    assert [each["accepted"] for each in dshw_json("judge", "replay")["thresholds"]] == [1, 1, 1, 0]
    assert "0 accepted, 2 rejected" in dshw("judge", "replay", "--threshold", 0.9).stdout
    assert dshw_json("judge", "replay", "--model", "another")["verdicts"] == 0
    assert len(server.requests) == asked


def test_runs_with_one_title_can_be_told_apart(server, home):
    logs = [simple("one"), simple("other")]
    for log in logs:
        log.title("Same title")
        log.save(home)
    verdict = dshw_json("--home", home, "judge", "session", *(log.id for log in logs))
    assert verdict["sessions"] == [log.id for log in logs]
    assert verdict["candidates"] == [f"{log.id.removeprefix('session-')[:8]} Same title" for log in logs]


def test_an_acceptance_that_hangs_on_the_order_says_so(server, home):
    server.logprobs = False
    server.answer = lambda prompt: tagged("T", "K") if shown(prompt)[0] == NO_WORK else tagged("A", "T")
    log = simple()
    log.save(home)
    asked = ("--home", home, "judge", "session", log.id)
    assert dshw(*asked).stdout.startswith("✓ Accepted · pass mark 0.65 · it changed when the order was swapped\n")
    assert dshw_json(*asked)["held_in_both_orders"] is False


def test_a_best_draft_that_fails_is_no_win_and_the_criterion_is_named(server):
    drafts, usual = iter(["A GOOD draft.", "A poor draft."]), server.answer

    def answer(prompt):
        if not block(prompt, "TASK"):
            return next(drafts)
        return tagged("K", "K") if "alone. Output match" in prompt else usual(prompt)

    server.answer = answer
    printed = dshw("judge", "best-of", 2, "--task", "Answer.").stdout
    assert (printed.startswith("✗ Rejected\n"), "too low on Output match" in printed) == (True, True)
    assert "✗ Rejected" in dshw("judge", "list").stdout


@pytest.mark.parametrize(
    ("files", "headline"),
    [
        ("bad", "✓ #1 wins · it is the only candidate, so no judge was asked"),
        ("bad bad", "= Tie · all are identical, so they were not compared"),
        ("good bad good", "= Tie · #1, #3 are level · #3 is the same as #1"),
    ],
)
def test_a_ranking_says_who_tied_and_what_was_not_judged(server, files, headline):
    assert dshw("judge", "select", *files.split(), "--task", "Answer.").stdout.startswith(f"{headline}\n")


def test_probe_reports_each_judge_and_fails_if_one_does(server, write_config):
    server.answer = lambda _: tagged("A", "S")
    assert dshw_json("judge", "probe")["judges"][0]["cost_usd"] == pytest.approx(0.002)
    with judge_server(logprobs=False) as plain, judge_server(fault=lambda _: (500, {"error": "Out of memory"})) as sick:
        models = [{"model": f"m{at}", "base_url": each.url} for at, each in enumerate((server, plain, sick))]
        write_config(json.dumps({"judge": {"models": models}}))
        judges = dshw_json("judge", "probe", code=1)["judges"]
        assert [(each["ok"], each["channel"]) for each in judges] == [
            (True, "logprobs"),
            (False, "letter"),
            (False, None),
        ]
        assert len(sick.requests) == 1
        printed = dshw("judge", "probe").stdout
    assert all(text in printed for text in ("Out of memory", "It got this wrong", "Time", "unpriced"))


@pytest.mark.parametrize(("letters", "is_weak"), [("AS", False), ("KL", True)])
def test_probe_speaks_plainly_and_warns_of_a_judge_that_only_just_passes(server, letters, is_weak):
    server.answer = lambda _: tagged(*letters)
    printed = dshw("judge", "probe").stdout
    assert re.match(r"✓ .*\n  Scores +0\.\d\d for a right answer, 0\.\d\d for a wrong one\n", printed)
    assert ("barely tells them apart" in printed) == is_weak


@pytest.mark.parametrize("letters", ["SA", "AA"])
def test_probe_fails_a_judge_that_does_not_prefer_the_right_answer(server, letters):
    server.answer = lambda _: tagged(*letters)
    report = dshw_json("judge", "probe", code=1)
    assert (report["ok"], report["error"]["code"]) == (False, "wrong_answer")
    assert dshw("judge", "probe").stdout.startswith("✗")


def test_eval_sets_the_judge_beside_rules_that_need_no_model(server):
    pairs = [("GOOD", "long and bad", "a"), ("bad", "GOOD", "B"), ("GOOD!", "bad", 2), ("x", "yy", 1), ("x", "?", 1)]
    lines = [json.dumps({"task": "Answer.", "a": a, "b": b, "label": label}) for a, b, label in pairs]
    Path("pairs.jsonl").write_bytes(b"\xef\xbb\xbf" + "\r\n".join([*lines, "", ""]).encode())
    usual = server.answer
    server.answer = lambda prompt: "Who knows." if "?" in shown(prompt) else usual(prompt)
    result = dshw_json("judge", "eval", "pairs.jsonl")
    assert [result[key] for key in ("right", "ties", "wrong", "errors", "accuracy")] == [2, 1, 1, 1, 0.4]
    assert result["interval"] == pytest.approx([0.1176, 0.7693], abs=1e-4)
    assert {name: each["right"] for name, each in result["baselines"].items()} == {"longer": 1, "first": 3}
    assert (result["first_slot_share"], result["failures"][0]["id"]) == (0.5, "line 5")
    assert result["cost_usd"] == pytest.approx(0.002 * len(server.requests))
    Path("pairs.json").write_text(f"[{','.join(lines)}]")
    printed = dshw("judge", "eval", "pairs.json", "--limit", 2).stdout
    assert (printed.startswith("2 pairs"), "do not show the judge to be better" in printed) == (True, True)
    assert dshw_json("judge", "list") == []

    Path("pairs.jsonl").write_text("\n".join([*lines, lines[0].replace('"a"}', '"tie"}')]))
    assert "line 6: 'label' must be" in dshw_json("judge", "eval", "pairs.jsonl", code=1)["error"]["message"]


def test_eval_gives_up_on_a_judge_that_never_answers(server):
    server.fault = lambda _: (401, {"error": "Wrong key"})
    Path("pairs.jsonl").write_text(
        "\n".join(json.dumps({"task": "T", "a": f"{n}", "b": "y", "label": 1}) for n in range(200))
    )
    assert dshw_json("judge", "eval", "pairs.jsonl", code=1)["error"]["code"] == "AUTH"
    assert len(server.requests) < 40


def test_a_pair_of_identical_answers_does_not_hide_that_eval_failed(server):
    server.answer = lambda _: "Who knows."
    Path("pairs.jsonl").write_text(
        "\n".join(json.dumps({"task": "T", "a": f"{n}", "b": "0", "label": 1}) for n in range(200))
    )
    done = dshw("judge", "eval", "pairs.jsonl")
    assert (done.returncode, len(server.requests) < 40) == (1, True)
    assert f"Spent: {len(server.requests)} requests" in done.stderr
    assert "Who knows." in dshw("judge", "show", re.search(r"show (\w+) --raw", done.stderr)[1], "--raw").stdout


def test_eval_lists_every_failure_when_ids_repeat(server):
    usual = server.answer
    server.answer = lambda prompt: "Who knows." if "?" in shown(prompt) else usual(prompt)
    pairs = [{"id": 1, "task": "T", "a": a, "b": b, "label": 1} for a, b in ("xy", "x?", "y?")]
    Path("pairs.json").write_text(json.dumps(pairs))
    assert [each["id"] for each in dshw_json("judge", "eval", "pairs.json")["failures"]] == ["1", "1"]


def test_a_judge_that_is_left_alone_is_not_said_to_agree(server, write_config):
    write_config(f"judge: {json.dumps({'models': [{'model': name, 'base_url': server.url} for name in 'xy']})}")
    assert "100% of judges agree" in dshw(*COMPARE).stdout
    server.fault = lambda body: (401, {"error": "Wrong key"}) if body["model"] == "y" else None
    printed = dshw(*COMPARE, "--criteria", "writing").stdout
    assert ("y failed" in printed, "judges agree" in printed) == (True, False)


def test_a_draft_that_the_server_broke_off_is_not_entered(server):
    choice = {"finish_reason": "content_filter", "message": {"content": "A GOOD dra"}}
    server.fault = lambda _: (200, {"choices": [choice]})
    error = dshw_json("judge", "best-of", 2, "--task", "Answer.", code=1)["error"]
    assert (error["code"], "content_filter" in error["message"]) == ("too_few_drafts", True)


def test_a_failure_shows_its_cause_its_cost_and_the_way_to_the_raw_reply(server):
    server.answer = lambda _: HOSTILE + tagged("I think it fails", "B")
    done = dshw(*COMPARE, "--json")
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (1, "no_score")
    (failed,) = dshw_json("judge", "list")
    assert f"$0.0040. The replies: dshw judge show {failed['id']} --raw" in done.stderr
    raw = dshw("judge", "show", failed["id"], "--raw").stdout
    assert ("[bold]x[/]" in raw, "I think it fails" in raw, "\x1b" in raw, "0.5" in raw) == (True, True, False, False)


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (("compare", "good", "missing", "--task", "T"), 1, "Cannot read missing"),
        (("compare", "good", "bad"), 2, "--task"),
        ((*COMPARE[1:], "--criteria", "codng"), 2, "Did you mean 'coding'"),
        ((*COMPARE[1:], "--key-env", "sk-123"), 2, "not the key"),
        (("show", "abc"), 1, "No verdict matches"),
    ],
)
def test_bad_input(server, args, code, cause):
    assert cause in dshw_json("judge", *args, code=code)["error"]["message"]
    assert server.requests == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_an_interrupt_is_recorded(server, name, code):
    server.gate = threading.Semaphore(0)
    with subprocess.Popen([sys.executable, "-m", "dshw_tui", *COMPARE], stderr=subprocess.DEVNULL) as process:
        until(lambda: len(server.requests) == 2)
        process.send_signal(signal.Signals[name])
    (stopped,) = dshw_json("judge", "list")
    assert (process.returncode, stopped["status"], stopped["cost_usd"]) == (code, "cancelled", None)


def test_a_replay_of_nothing_says_so(server):
    dshw(*COMPARE)
    assert "Replies parsed again: 6" in dshw("judge", "replay", "--model", "fake").stdout
    assert dshw("judge", "replay", "--model", "other").stdout == "No stored verdict matches.\n"


def test_the_demos_verdicts_are_marked_and_kept_apart():
    assert {each["caller"] for each in dshw_json("--demo", "judge", "list")} == {"demo"}
    assert "no model gave these scores" in dshw("--demo", "judge", "show", "demo1").stdout
    assert dshw_json("judge", "list") == []


def test_the_manual_describes_every_field_and_its_examples_work(server, write_config):
    page, reference = manual.read("docs/guide/judge.md"), manual.read("docs/reference/json.md")
    Path("own.md").write_text(re.search(r"(?s)```markdown\n(.*?)```", page)[1])
    verdict = dshw_json(*COMPARE, "--criteria", "own.md")
    assert verdict["criteria"][0]["id"] == "dates"
    assert [name for name in verdict if f"`{name}" not in reference] == []
    assert [name for name in PRESETS if f"`{name}`" not in page] == []
    assert load_config(write_config(re.search(r"(?s)```yaml\n(.*?)```", page)[1])).judge.models
