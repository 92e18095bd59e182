"""Judges over HTTP: the two channels, the fallback between them, and faults."""

import time

import pytest

from dshw.base.errors import DshwError
from dshw.judge import judges, outcomes
from dshw.judge.cases import JudgeOptions
from dshw.judge.probe import probe_case
from dshw.judge.verdict import NoVerdictError
from dshw.llm.endpoint import Endpoint
from dshw.settings import JudgeModel
from dshw.settings.loading import load_config
from tests.support.judging import ONE_CRITERION, case_of, decide, judge, judge_server, settings
from tests.support.ports import free_port

REFUSAL = 400, {"error": {"message": "logprobs is not supported"}}


def config_for(*servers, **judging):
    models = tuple(JudgeModel(model=f"model-{at}", base_url=server.url) for at, server in enumerate(servers))
    return settings(models=models, **{"retries": 0} | judging)


def once(server, text="bad", config=None, **options):
    case = case_of("GOOD", text, rubric=ONE_CRITERION, repeats=1)
    return decide(case, config=config or config_for(server), **options).calls[0]


def asked_for_logprobs(server):
    return [bool(body.get("logprobs")) for body in server.requests]


def test_logprobs_are_asked_for_and_used():
    with judge_server() as server:
        call = once(server)
    assert (server.requests[0]["top_logprobs"], server.requests[0]["temperature"]) == (20, 0.2)
    assert (call.scores[0].channel, call.scores[0].value) == ("logprobs", pytest.approx((0.8 * 18 + 0.2 * 9) / 19))
    assert (call.spend.usage.input, call.spend.usd) == (1000, None)


@pytest.mark.parametrize(("refusal", "billed"), [(REFUSAL, 1), ((422, {}), 1), ((200, b"<html>relay error</html>"), 2)])
def test_a_refusal_of_logprobs_falls_back_and_is_remembered_for_a_day(refusal, billed):
    with judge_server(fault=lambda body: body.get("logprobs") and refusal) as server:
        call = once(server)
        assert (call.scores[0].channel, call.fallback is not None, call.spend.requests) == ("letter", True, billed)
        assert once(server).cached
        once(server, "worse")
        assert asked_for_logprobs(server) == [True, False, False]
        server.fault = lambda body: None
        assert once(server, clock=lambda: time.time() + 86_401).scores[0].channel == "logprobs"


def test_a_reply_without_logprobs_is_used_as_it_is():
    with judge_server(logprobs=False) as server:
        assert once(server).scores[0].channel == "letter"
        assert once(server).cached
    assert len(server.requests) == 1


def test_a_relay_that_passes_the_probe_and_refuses_a_real_call():
    def relay(body):
        return REFUSAL if body.get("logprobs") and "alone. Output match" in body["messages"][0]["content"] else None

    with judge_server(fault=relay) as server:
        config = config_for(server)
        assert outcomes.channels(decide(probe_case(config, JudgeOptions()), config=config).calls) == {"logprobs": 2}
        verdict = decide(case_of("GOOD", "bad"), config=config)
        channels = {(call.job.criterion, call.scores[0].channel) for call in verdict.calls}
        assert {("specification", "logprobs"), ("output_match", "letter")} <= channels
        assert outcomes.comparison(verdict).winner == "a"
        decide(probe_case(config, JudgeOptions()), config=config)  # which clears the mark
        assert once(server).scores[0].channel == "logprobs"


THINKING = {"choices": [{"finish_reason": "length", "message": {"content": None, "reasoning_content": "Hmm"}}]}


@pytest.mark.parametrize(
    ("fault", "code", "requests"),
    [
        ((401, {"error": {"message": "Invalid key"}}), "AUTH", 1),
        ((402, {}), "QUOTA", 1),
        ((400, {"error": {"message": "maximum context length is 65536"}}), "CONTEXT_WINDOW_EXCEEDED", 1),
        ((400, {"error": {"message": "This model takes no images"}}), "INVALID_REQUEST", 2),
        ((200, THINKING), "reply_cut_off", 1),
    ],
)
def test_other_faults_are_errors_with_no_retry_and_leave_no_mark(fault, code, requests):
    with judge_server(fault=lambda body: fault) as server:
        with pytest.raises(NoVerdictError) as failure:
            once(server, config=config_for(server, retries=3))
        assert (failure.value.code, len(server.requests)) == (code, requests)
        server.fault = lambda body: None
        assert once(server).scores[0].channel == "logprobs"


def test_a_busy_server_is_tried_again_with_logprobs():
    faults = iter([(429, {})])
    with judge_server(fault=lambda body: next(faults, None)) as server:
        assert once(server, config=config_for(server, retries=1)).spend.requests == 1
    assert asked_for_logprobs(server) == [True, True]


def test_a_timeout_is_an_error_of_unknown_cost():
    with judge_server(delay_s=5) as server, pytest.raises(NoVerdictError) as failure:
        once(server, config=config_for(server, timeout_s=0.05))
    assert (failure.value.code, failure.value.verdict.spend.unmetered) == ("TIMEOUT", 1)


def test_a_dead_judge_is_an_error_alone_and_is_left_out_among_others():
    with judge_server() as alive, judge_server() as dead:
        dead.url = f"http://127.0.0.1:{free_port()}/v1"
        with pytest.raises(NoVerdictError, match="Cannot connect") as failure:
            once(dead)
        assert failure.value.verdict.spend.requests == 0
        verdict = decide(case_of("GOOD", "bad"), config=config_for(dead, alive))
    assert (outcomes.comparison(verdict).winner, list(outcomes.comparison(verdict).judges)) == ("a", ["model-1"])
    assert outcomes.warnings(verdict)[0].message.startswith("model-0 failed 6× and was left out there: Cannot connect")


def test_deepseek_gets_its_key_its_thinking_switch_and_its_price_and_no_other_host_does(monkeypatch):
    with judge_server() as deepseek, judge_server() as other:
        monkeypatch.setattr(judges, "DEEPSEEK", Endpoint(deepseek.url, "deepseek-flash", "DEEPSEEK_API_KEY"))
        config = settings(models=(JudgeModel(effort="low"), JudgeModel(base_url=other.url, effort="none")))
        with pytest.raises(DshwError, match=r"\$DEEPSEEK_API_KEY"):
            once(deepseek, config=config)
        monkeypatch.setenv("DEEPSEEK_API_KEY", "made-up")
        assert once(deepseek, config=config).spend.usd > 0
    fields = ("key", "model", "thinking", "reasoning_effort", "max_tokens")
    sent = [[server.requests[0].get(field) for field in fields] for server in (deepseek, other)]
    assert sent[0] == ["Bearer made-up", "deepseek-flash", {"type": "enabled"}, "low", 65_536]
    assert sent[1] == [None, None, None, "none", None]


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ("[]", "No judge is set up"),
        ("[{via: session}]", "only the agent can ask"),
        ("[{via: sesion}]", "Did you mean 'session'"),
        ("[{via: local, model: x}]", "takes no model"),
        ("[{base_url: URL, key_env: sk-123-abc}]", r"judge.models\[0\].key_env"),
        ("[{base_url: URL}, {base_url: URL/, temperature: 1}]", "is listed twice"),
        ("[{base_url: nonsense}]", "is not an address"),
    ],
)
def test_judges_that_cannot_be_used_are_named(write_config, models, cause):
    with judge_server() as server, pytest.raises(DshwError, match=cause):
        once(server, config=load_config(write_config(f"judge:\n  models: {models.replace('URL', server.url)}")))
    assert server.requests == []


def test_every_try_that_timed_out_is_counted():
    with judge_server(delay_s=5) as server, pytest.raises(NoVerdictError) as failure:
        once(server, config=config_for(server, timeout_s=0.05, retries=1))
    spend = failure.value.verdict.spend
    assert (spend.requests, spend.unmetered, spend.usd) == (2, 2, None)


def test_a_try_that_a_gateway_gave_up_on_is_counted_beside_the_answer():
    faults = iter([(504, {})])
    with judge_server(fault=lambda body: next(faults, None)) as server:
        spend = once(server, config=config_for(server, retries=1)).spend
    assert (spend.requests, spend.unmetered, spend.usage.total > 0) == (2, 1, True)


def test_a_judge_that_crashes_is_left_out_like_one_that_is_down():
    verdict = decide(case_of("GOOD", "bad"), judge(lambda prompt: 1 / 0, "broken"), judge())
    assert list(outcomes.comparison(verdict).judges) == ["judge"]
    assert "ZeroDivisionError" in outcomes.warnings(verdict)[0].message
