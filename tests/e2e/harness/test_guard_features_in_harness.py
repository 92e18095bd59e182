"""Each opt-in feature changes what the scripted model receives, in the real harness."""

import json
import re
import sys

import pytest

from tests.support.attached import attached, until
from tests.support.cli import dshw_json
from tests.support.guarding import answering, bash, decision_server, decisions, run, write_skills
from tests.support.scripted_model import Call, Reply

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]

ON = {"enabled": True}
KEY = "sk-" + "a1B2" * 8


def requests(harness, session):
    return [each.request for each in harness.model.exchanges if (each.session_id, each.purpose) == (session, "step")]


def test_the_safety_checks_the_shaper_the_loop_guard_and_the_router(tmp_path, write_config):
    def answer(state, question, count):
        return answering(production=[0.9, 0.1] if "deploy" in state else [0, 1])(state, question, count)

    with decision_server(answer) as server:
        own = {"id": "prod", "question": "Is it production?", "action": "deny"}
        patient = ON | {"timeout_s": 60}
        guard = {"model": server.settings("api"), "safety": patient | {"rules": [own]}, "shaper": patient, "loops": ON}
        write_config(json.dumps({"guard": guard | {"router": patient}}))
        write_skills(tmp_path / "home")
        with attached(tmp_path) as harness:
            noisy = "seq -f 'Fetching part %g' 900; echo 'warning: slow disk'; seq -f 'Fetching part %g' 900; exit 3"
            session, said = run(harness, bash(f"touch deploy # {KEY}"), bash(noisy))
            assert "Is it production?" in said[0]
            assert not (harness.workspace / "deploy").exists()
            assert KEY not in json.dumps(server.requests)
            sent = json.dumps(requests(harness, session)[-1])
            assert all(text in sent for text in ("[900 routine lines]", "warning: slow disk", "[exit code: 3]"))
            assert "Fetching part 450" not in sent
            whole = re.search(r"The full output is at (\S+)]", said[1])[1]
            assert "Fetching part 450" in harness.use("read", file_path=whole).text

            session, _ = run(harness, *[Call("glob", {"pattern": name}) for name in "ab"] * 3)
            assert ["[dshw loop guard]" in json.dumps(each) for each in requests(harness, session)] == [False] * 6 + [
                True
            ]

            session = harness.start("Extract the tables from this PDF.", Reply(calls=(Call("glob", {"pattern": "*"}),)))
            first, second = (json.dumps(each["messages"]) for each in requests(harness, session))
            assert [text.count("The skill pdf-tables seems to fit") for text in (first, second)] == [1, 1]

            server.status = 500
            _, said = run(harness, bash("touch anyway; " + noisy))
            assert (harness.workspace / "anyway").exists()
            assert "Fetching part 450" in said[0]
            until(lambda: dshw_json("--home", harness.home, "guard", "stats")["failures"] == 2, "both to be counted")
            problems = dshw_json("--home", harness.home, "doctor", code=1)["problems"]
            assert [each["message"].split()[0] for each in problems] == ["guard.safety", "guard.shaper"]


def test_the_pruner_and_the_jev_tools(tmp_path, write_config):
    said = {"jev_": [0, 0, 1], "todo_write": [0, 0.5, 0.5], "apple": [0, 0, 1], "pear": None, "ripe": [0.8, 0.2]}
    with decision_server(answering(**said)) as server:
        guard = {"model": server.settings(), "pruner": {"timeout_s": 60}, "jev_tools": True}
        write_config(json.dumps({"guard": guard}))
        with attached(tmp_path) as harness:
            ranking = harness.ask("jev_rank", criterion="Is red", candidates=["pear", "plum", "apple"])["ranking"]
            assert [(each["index"], each.get("score")) for each in ranking] == [(2, 2), (1, 0), (0, None)]
            assert harness.ask("jev_check", state="It is soft.", claim="It is ripe.")["verdict"] == "holds"
            asked = [
                {"type": "noul", "question": "A pear?"},
                {"type": "choice", "question": "Is it ripe?", "options": ["y", "n"]},
            ]
            calls = Call("jev_ask", {"state": "It is soft.", "questions": asked}), Call("jev_stats", {})
            answers, stats = map(json.loads, run(harness, *calls)[1])
            assert answers["answers"] == [
                {"unknown": True},
                {"choice": "y", "confidence": 0.6, "probabilities": [0.8, 0.2]},
            ]
            assert (stats["decisions"], stats["features"]["jev_tools"]["unknown_answers"]) == (1, 1)
            everything = list(harness.offered())

        guard["pruner"] |= ON
        write_config(json.dumps({"guard": guard}))
        with attached(tmp_path) as harness:
            session = harness.start("Plan the release of the shop.", Reply(calls=(bash("true"),)), Reply("Planned."))
            offered = list(harness.offered())
            assert offered == [name for name in everything if name in offered], "the order stays"
            assert {"bash", "read", "edit", "job_output", "todo_write", "jev_ask"} <= set(offered)
            assert not {"subagent", "workflow", "create_goal"} & set(offered)
            (choice,) = (each for each in decisions(harness.home, session, 2) if each.feature == "pruner")
            assert (choice.turn, set(choice.names)) == (1, set(everything) - set(offered))

            asked_so_far = len(server.requests)
            harness.worker().kill()
            harness.say(session, "Now write the release notes.")
            until(lambda: harness.status.restarts and harness.status.worker, "a new worker")
            harness.say(session, "And now the announcement.")
            first, *later = requests(harness, session)
            assert [each["tools"] for each in later] == [first["tools"]] * 3, "a change would break the cache"
            harness.say(session, "Have a subagent check it.")
            assert set(harness.offered()) - set(offered) == {"subagent"}
            assert len(server.requests) == asked_so_far
