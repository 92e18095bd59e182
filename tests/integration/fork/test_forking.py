"""What a fork holds, and what is refused. The loader's rules, as dshw knows them, stand in for the harness."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import click
import pytest

import dshw
from dshw.fork.forks import write_forks
from dshw.fork.harness import Asked, Ready
from dshw.fork.paths import Relocation
from dshw.fork.plan import Edits, Plan
from dshw.fork.point import Point
from dshw.fork.profiles import likely_profile
from dshw.fork.rerun import Rerun
from dshw.fork.site import read_site
from dshw.home import FullHome
from dshw.launcher.resume import resume_commands
from dshw.sessions.dsh.lines import LogLines
from dshw_tui.demo.writer import Call
from dshw_tui.fork import demo, run_cli
from tests.support.cli import dshw as run_dshw
from tests.support.cli import dshw_json
from tests.support.logs import HOSTILE, framed, plain, put, simple, writer


def two_turns(cwd="/work/shop", **header):
    log = simple(cwd=str(cwd), **header)
    log.turn("Write the rule.")
    log.step("Writing.", Call("write", {"file_path": f"{cwd}/Makefile", "content": "all:"}, f"Wrote {cwd}/Makefile"))
    log.step("Written.")
    return log


def plan_at(home, log, at, **edits):
    return Plan(read_site(FullHome(home), getattr(log, "id", log), Point.parse(at)), Edits(**edits))


def fork_at(home, log, at, folder=None, **edits):
    (fork,) = write_forks(FullHome(home), plan_at(home, log, at, **edits), folder=folder)
    session = dshw.Home(home).trace(fork.log).session
    assert not session.harness_refuses, session.problems
    assert fork.resume == resume_commands(session, None)
    return session


def records_of(session):
    return [json.loads(line) for batch in LogLines(Path(session.log)).read() for line in batch.lines]


def said_in(session):
    """The texts of the history, and then of the messages that wait."""
    messages, waiting = [], {"next-step": [], "next-turn": []}
    for record in records_of(session):
        data = record.get("data")
        if record["type"] in ("user/message", "assistant/message", "tool/result"):
            messages.append(data.get("message", data))
        elif record["type"] == "agent/inbox/spliced":
            waiting[data["target"]][data["start"] : data["start"] + data.get("removedCount", 0)] = data["inserted"]
    return [
        [block["text"] for message in group for block in message["content"] if block["type"] == "text"]
        for group in (messages, [*waiting["next-step"], *waiting["next-turn"]])
    ]


FIRST_TURN = ["Prompt of test", "Looking.", "all:", "no rule\n[exit code: 2]", "It has no rule."]


@pytest.mark.parametrize(
    ("at", "edits", "history", "waiting"),
    [
        ("1", {}, [], []),
        ("1.1", {}, [], ["Prompt of test"]),
        ("1.2", {}, FIRST_TURN[:4], []),
        ("1.2", {"prompt": HOSTILE}, FIRST_TURN[:4], [HOSTILE]),
        ("2", {}, FIRST_TURN, []),
        ("2", {"prompt": "Delete it."}, FIRST_TURN, ["Delete it."]),
        ("2.1", {"prompt": "Delete it."}, FIRST_TURN, ["Delete it."]),
    ],
)
def test_a_fork_keeps_what_came_before(home, at, edits, history, waiting):
    before = (path := (log := two_turns()).save(home)).read_bytes()
    fork = fork_at(home, log, at, **edits)
    assert said_in(fork) == [history, waiting]
    assert (fork.parent, fork.cwd, fork.turns, fork.steps, fork.own.requests) == (log.id, log.cwd, 0, 0, 0)
    assert (fork.title, fork.is_live, path.read_bytes()) == (f"@{at} Title of test", False, before)


def test_a_new_result_keeps_its_step_and_is_no_error(home):
    log = writer()
    log.turn("Read it.")
    log.step("", missing := Call("read", {"file_path": "a"}, "No such file", error="FS_NOT_FOUND"))
    log.step("It is not there.")
    log.save(home)
    fork = fork_at(home, log, "1.1", results={missing.id: "1: one"})
    (result,) = (record["data"] for record in records_of(fork) if record["type"] == "tool/result")
    assert (said_in(fork), result["message"]["isError"], "error" in result) == (
        [["Read it.", "1: one"], []],
        False,
        False,
    )


def test_the_originals_queue_and_delivery_markers_stay_behind(home):
    log = simple()
    later = {"id": "later", "role": "user", "content": [{"type": "text", "text": "Later."}], "source": {"kind": "user"}}
    log.emit("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [later]})
    log.emit(
        "session-log-deepseek/delivery-accepted", {"sessionId": log.id, "sessionFormatVersion": 4, "throughSeq": 3}
    )
    log.turn("Next.")
    log.step("Fine.")
    log.save(home)
    assert said_in(fork_at(home, log, "2")) == [FIRST_TURN, []]


def test_a_live_session_is_forked_at_the_step_that_is_under_way(home):
    log = simple()
    log.turn("Wait.")
    log.step("", waiting := Call("bash", {"command": "rm x"}, approval=(0, None)))
    put(home, log, framed(log.records) + framed(log.records[-1:])[:-5])
    assert said_in(fork_at(home, log, "2.1")) == [FIRST_TURN, ["Wait."]]
    with pytest.raises(dshw.DshwError, match="has not ended"):
        plan_at(home, log, "2.1", results={waiting.id: "Gone."})


def test_a_fork_can_be_forked_at_a_step_that_it_inherited(home):
    (log := two_turns()).save(home)
    first = fork_at(home, log, "2.2", model="deepseek-flash", system="Be brief.")
    second = fork_at(home, first, "1.2")
    assert (second.parent, said_in(second)) == (first.id, [FIRST_TURN[:4], []])
    assert (first.model, first.origin.edits, second.origin.edits) == ("deepseek-flash", ["model", "system"], [])


def test_a_fork_in_another_folder_has_the_files_and_no_path_back(home, tmp_path):
    (workspace := tmp_path / "店 shop").mkdir()
    (workspace / "Makefile").write_text("all:")
    log = two_turns(workspace)
    log.emit("working-directory/change", {"cwd": str(tmp_path)})
    log.turn("And now?")
    log.step("Nothing.")
    log.save(home)
    fork = fork_at(home, log, "3", folder=tmp_path / "new")
    assert (fork.cwd, (tmp_path / "new" / "Makefile").read_text()) == (str(tmp_path / "new"), "all:")
    sent = [{**record, "data": {**record.get("data", {}), "stream": []}} for record in records_of(fork)]
    assert "店 shop" not in json.dumps(sent, ensure_ascii=False)
    assert [each["data"]["cwd"] for each in sent if each["type"] == "working-directory/change"][-1] == fork.cwd


@pytest.mark.parametrize(
    ("old", "new", "text", "expected"),
    [
        ("/app", "/new", "cd /app && cat /app/a /app. '/app'", "cd /new && cat /new/a /new. '/new'"),
        ("/app", "/new", "/apple /app.bak /app-2 /app_2 /usr/app ./app", None),
        (
            "/app",
            "/new",
            "one\n/app\t/app \x1b[1m/app -I/app file:///app",
            "one\n/new\t/new \x1b[1m/new -I/new file:///new",
        ),
        (
            "/a b/数据",
            "/c d",
            "/a\\ b/数据/x file:///a%20b/%E6%95%B0%E6%8D%AE 在/a b/数据里",
            "/c\\ d/x file:///c%20d 在/c d里",
        ),
        ("C:\\work\\shop\\", "D:\\new", "C:\\work\\shop\\a C:\\work\\shop2", "D:\\new\\a C:\\work\\shop2"),
        ("/app", "/app/copy", "/app/a", "/app/copy/a"),
        ("/", "/new", "/etc", None),
    ],
)
def test_a_path_is_replaced_in_every_spelling_and_nowhere_else(old, new, text, expected):
    relocation = Relocation(old, new)
    assert relocation.value(text) == (expected or text)
    for only_ascii in (False, True):  # as a call's arguments
        assert json.loads(relocation.value(json.dumps(text, ensure_ascii=only_ascii))) == (expected or text)


def test_the_estimate_prices_the_rest_of_the_turn_with_a_cold_cache(home):
    (log := two_turns()).save(home)
    prices, spans = FullHome(home).prices, dshw.Home(home).trace(log.id).spans
    first, second = (span.request.usage for span in spans if span.kind == "model" and span.turn == 2)
    estimate = plan_at(home, log, "2").estimate(prices, 3)
    assert (estimate.requests, estimate.usage.total) == (6, 3 * (first.total + second.total))
    assert estimate.usage.cache_read == 3 * second.cache_read
    assert plan_at(home, log, "2", model="deepseek-flash").estimate(prices, 3).usd < estimate.usd
    assert plan_at(home, log, "2", model="unheard-of").estimate(prices).usd is None


@pytest.mark.parametrize(
    ("preset", "chosen", "front_ends"),
    [("standard", False, ["web", "headless", "acp", "sdk"]), ("standard", True, ["web"]), ("minimal", False, ["web"])],
)
def test_a_preset_is_kept_unless_web_would_choose_it_anyway(home, preset, chosen, front_ends):
    log = writer(agentPreset="standard")
    log.emit("agent-preset/selected", {"agentPreset": preset})
    log.turn("Hello.")
    log.step("Hello.")
    log.save(home)
    if chosen:
        (home / "cordis.patch.yml").write_text("- id: agent-preset-registry\n  config: {default: minimal}\n")
    fork = fork_at(home, log, "1.1")
    assert [command.front_end for command in resume_commands(fork, None)] == front_ends
    assert (fork.preset, likely_profile(home, fork)) == (preset if front_ends == ["web"] else None, "web")


def test_recorded_sessions_of_every_format_can_be_forked(corpus, home):
    for format in ("current", "v3", "v0"):
        shutil.copytree(corpus / "homes" / format / "sessions", home / "sessions", dirs_exist_ok=True)
    recorded = [each for each in dshw.Home(home).sessions() if not each.harness_refuses and 0 < each.steps < 8]
    assert {session.format for session in recorded[::4]} == {0, 3, 4}
    for session in recorded[::4]:
        last = [span for span in dshw.Home(home).trace(session.log).spans if span.kind == "step"][-1]
        assert fork_at(home, session.log, f"{last.turn}.{last.step}").own.requests == 0


@pytest.mark.parametrize(
    ("at", "edits", "code"),
    [
        ("3", {}, "no_step"),
        ("1.3", {}, "no_step"),
        *((at, {}, "bad_point") for at in ("0", "1.0", "", "1.2.3", "-1", "２", "9" * 5000)),
        ("1", {"prompt": " \n"}, "bad_edit"),
        ("1", {"system": ""}, "bad_edit"),
        ("1", {"model": "two words"}, "bad_edit"),
        ("1.1", {"prompt": "New.", "results": {"id": "New."}}, "bad_edit"),
        ("1.1", {"arguments": {"id": "[1]"}}, "bad_edit"),
        ("1.1", {"arguments": {"id": "{}"}}, "bad_edit"),  # without a run
    ],
)
def test_bad_input_writes_nothing(home, at, edits, code):
    (log := two_turns()).save(home)
    with pytest.raises(dshw.DshwError) as refused:
        fork_at(home, log, at, **edits)
    assert (refused.value.code, len(list(home.glob("sessions/*/*")))) == (code, 1)


def test_a_log_that_is_refused_or_has_nothing_is_not_forked(home):
    damaged, empty, unreadable = two_turns(), writer("empty"), writer("unreadable")
    put(home, damaged, framed(damaged.records[:4] + damaged.records[6:]))
    empty.save(home)
    put(home, unreadable, b"")
    for log, code in ((damaged, "needs_repair"), (empty, "no_step"), (unreadable, "empty_log")):
        with pytest.raises(dshw.DshwError) as refused:
            fork_at(home, log, "1")
        assert refused.value.code == code


@pytest.mark.parametrize("missing", ["no_harness", "no_git", "no_profile", "cannot_start", "no_workspace"])
def test_a_rerun_that_cannot_begin_leaves_nothing(home, tmp_path, monkeypatch, write_config, missing):
    if missing != "no_workspace":
        (tmp_path / "shop").mkdir()
    (log := two_turns(tmp_path / "shop")).save(home)
    if missing in ("no_harness", "no_git"):
        monkeypatch.setenv("PATH", str(tmp_path))
    if missing == "no_harness":
        monkeypatch.setitem(sys.modules, "deepseek_harness_runtime", None)
    else:
        write_config("plugins: {harness: no-such-program}")
    with pytest.raises(dshw.DshwError) as refused:
        list(Rerun(FullHome(home), plan_at(home, log, "2"), profile="odd" if missing == "no_profile" else None).run())
    assert (refused.value.code, len(list(home.glob("sessions/*/*")))) == (missing, 1)
    assert list(tmp_path.glob("state/reruns/*")) == []


def test_the_commands_keep_their_contract(home):
    (log := two_turns()).save(home)
    (fork,) = dshw_json("--home", home, "fork", log.id, "--at", "1.1", "--result", "ok", "--call", "2")["sessions"]
    commands = dshw_json("--home", home, "resume", fork["id"])["commands"]
    assert (fork["cwd"], fork["resume"], fork["notes"][0]["code"]) == (log.cwd, commands, "no_workspace")
    (headless,) = (each for each in commands if each["front_end"] == "headless")
    assert (headless["argv"][-3:-1], headless["cwd"]) == (["--session-id", fork["id"]], log.cwd)

    unsure = run_dshw("--home", home, "fork", log.id, "--at", "1.1", "--result", "ok")
    assert (unsure.returncode, "--call: 1 read, 2 bash" in unsure.stderr) == (1, True)


def test_a_log_from_elsewhere_brings_neither_its_folder_nor_its_permissions(home, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "key").write_text("secret")
    log = writer(cwd=str(private))
    log.emit("sandbox/mode", {"mode": "danger-full-access"})
    log.turn("Hello.")
    log.step("Hello.")
    (loose := tmp_path / "sent.jsonl").write_bytes(plain(log.records))
    with pytest.raises(dshw.DshwError, match="--dir"):
        fork_at(home, loose, "1.1")
    fork = fork_at(home, loose, "1.1", folder=tmp_path / "new")
    assert ("danger-full-access" in json.dumps(records_of(fork)), list(Path(fork.cwd).iterdir())) == (False, [])


def test_ctrl_c_at_a_reruns_question_still_reports_the_fork(home, monkeypatch, capsys):
    (log := two_turns()).save(home)
    monkeypatch.setattr(demo._Player, "news", Mock(side_effect=[[Ready("ok")], [Asked(1, "bash", "Why")]]))
    monkeypatch.setattr(run_cli, "_allows", Mock(side_effect=click.Abort))
    call = SimpleNamespace(home=FullHome(home), demo=True)
    with pytest.raises(click.Abort):
        run_cli.run_forks(call, plan_at(home, log, "2"), times=1, folder=None, profile=None, ask=False, as_json=True)
    assert len(json.loads(capsys.readouterr().out)["sessions"]) == 1
