"""The worker's remote calls behind a proxy, with what the real harness adds to `NO_PROXY`."""

import json
import sys

import pytest

from tests.support.attached import attached
from tests.support.guarding import bash, decision_server, decisions, run
from tests.support.judging import judge_server
from tests.support.proxy import proxy, remote, use_proxies
from tests.support.steering import by_proof, told, untested_work

pytestmark = [pytest.mark.skipif(sys.platform == "win32", reason="needs a shell"), pytest.mark.usefixtures("sandbox")]


@pytest.mark.parametrize(("variable", "scheme"), [("http_proxy", "http"), ("ALL_PROXY", "socks")])
def test_the_guard_and_the_judge_work_and_on_error_holds(tmp_path, monkeypatch, write_config, variable, scheme):
    with proxy() as through, decision_server() as decider, judge_server(answer=by_proof) as judge:
        use_proxies(monkeypatch, **{variable: f"{scheme}://{through.address}"})
        safety = {"enabled": True, "on_error": "deny", "timeout_s": 60, "tools": ["bash"]}
        settings = {
            "guard": {"model": {"via": "api", "base_url": remote(decider.url)}, "safety": safety},
            "judge": {"models": [judge.settings("judge") | {"base_url": remote(judge.url)}], "retries": 0},
            "steering": {"mode": "strict"},
        }
        write_config(json.dumps(settings))
        with attached(tmp_path) as harness:
            session = harness.start("Write it.", *untested_work("a"))
            assert ("acceptance", "rejected", "steer") in told(harness, session)

            session, _ = run(harness, bash("touch checked"))
            assert (harness.workspace / "checked").exists()
            assert [each.fault for each in decisions(harness.home, session, 2)] == [None, None]

            through.garbage = b"nonsense\r\n\r\n"
            _, said = run(harness, bash("touch unchecked"))
            assert not (harness.workspace / "unchecked").exists()
            assert "The model could not check it" in said[0]
    assert set(through.asked) == {(scheme, "server.test")}
