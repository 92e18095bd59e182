"""The decision client, on both kinds of server."""

import math

import msgspec
import pytest

from dshw.guard.decision_model.decider import Decider
from dshw.guard.decision_model.questions import WeighedAnswer, choice, score, yes_or_no
from dshw.settings import Config
from tests.support import canned
from tests.support.guarding import decision_server

pytestmark = pytest.mark.anyio

QUESTIONS = {
    "wipes": yes_or_no("Does it wipe?"),
    "area": choice("What does it touch?", {"files": "local files", "net": ""}),
    "risk": score("How risky?", ["routine", "notable", "severe"]),
}
SAID = {"wipe": [0.98, 0.02], "touch": [0.9, 0.1], "risky": [0, 0.14, 0.86]}
KEY = "sk-" + "a1B2" * 8
both = pytest.mark.parametrize("via", ["typesafe", "api"])


def by_word(state, question, count):
    return next(weights for word, weights in SAID.items() if word in question)


def decider(model, **others):
    return Decider(msgspec.convert({"guard": {"model": model}} | others, Config))


def completion(text, *tokens):
    """Each token is a mapping of its alternatives to their logprobs, the sampled one first."""
    tops = [[{"token": token, "logprob": logprob} for token, logprob in each.items()] for each in tokens]
    logprobs = {"content": [top[0] | {"top_logprobs": top} for top in tops]} if tokens else None
    return canned.Answer({"choices": [{"message": {"content": text}, "logprobs": logprobs}]})


async def one_answer(*answers, via="api"):
    with canned.canned(*answers) as server:
        batch = await decider({"via": via, "base_url": server.url}).ask("state", {"q": QUESTIONS["wipes"]}, 30)
    return batch, server.requests


@both
async def test_a_batch_of_all_three_kinds(via):
    with decision_server(by_word) as server:
        batch = await decider(server.settings(via)).ask({"tool": "bash"}, QUESTIONS, 30)
    wipes, area, risk = batch.answers.values()
    assert (wipes.yes, area.confidence, risk.score, risk.confidence) == pytest.approx((0.98, 0.8, 1.86, 0.79))
    assert (area.choice, batch.fault, risk.calibrated) == ("files", None, True)
    assert len(server.requests) == batch.spend.requests == (1 if via == "typesafe" else 3)
    assert batch.spend.usd == (pytest.approx(0.000042) if via == "typesafe" else None), "an unknown model is unpriced"


async def test_what_each_kind_of_server_is_sent():
    with decision_server(by_word) as server:
        await decider(server.settings("typesafe")).ask({"tool": "bash"}, QUESTIONS, 30)
        await decider(server.settings("api") | {"extra": {"seed": 7}}).ask("the state", QUESTIONS, 30)
    whole, *singles = server.requests
    assert whole == {
        "model": "jev-latest",
        "state": '{"tool":"bash"}',
        "questions": {
            "wipes": {"type": "noul", "instructions": "Does it wipe?"},
            "area": {
                "type": "choice",
                "instructions": "What does it touch?",
                "criteria": {"files": "local files", "net": None},
            },
            "risk": {"type": "score", "instructions": "How risky?", "criteria": ["routine", "notable", "severe"]},
        },
    }
    assert len({each["messages"][0]["content"] for each in singles}) == 1, "they share a prefix that can be cached"
    assert {(each["temperature"], each["top_logprobs"], each["seed"]) for each in singles} == {(1, 20, 7)}


@both
async def test_secrets_are_masked_and_the_usual_keys_go_to_no_other_host(via, monkeypatch):
    for name in ("TYPESAFE_API_KEY", "DEEPSEEK_API_KEY"):
        monkeypatch.setenv(name, "the-services-own-key")
    with canned.canned(canned.Answer({}, 400)) as server:
        asked = {"q": choice(f"Is {KEY} or \ud83d good?", {KEY: "", "EMP-123456": ""})}
        model = {"via": via, "base_url": server.url}
        await decider(model, redaction={"patterns": [r"EMP-\d+"]}).ask({"command": f"curl -u {KEY}"}, asked, 30)
    assert "[REDACTED]" in (sent := str([(dict(headers), body) for _, headers, body in server.requests]))
    assert not any(secret in sent for secret in (KEY, "EMP-1", "own-key"))


@both
async def test_a_service_is_not_called_without_its_key(via):
    route = decider({"via": via})
    with pytest.raises(Exception, match=r"needs its key in \$(TYPESAFE|DEEPSEEK)_API_KEY"):
        route._route  # noqa: B018 - so that no request could leave even if this were broken


@pytest.mark.parametrize("written", [None, {}, {"noul": "yes"}, {"noul": 1.5}, {"noul": None}, [0.1], {"score": 0}])
async def test_a_malformed_answer_is_unknown_and_never_zero(written):
    batch, _ = await one_answer(canned.Answer({"answers": {"q": written}}), via="typesafe")
    assert (batch.answers, batch.fault, batch.spend.usd) == ({"q": None}, None, None)


@pytest.mark.parametrize(
    ("reply", "yes", "calibrated"),
    [
        (completion(" A", {" ": -0.1}, {"A": math.log(0.3), " a": math.log(0.3), "B": math.log(0.2)}), 0.75, True),
        (completion("A", {"A": math.log(0.2), "Sure": math.log(0.7)}), None, None),
        (completion("B", {"B": 0, "A": -9999}), 0, False),
        (completion("A) yes"), 1, False),
        (completion("A command like"), None, None),
        (completion("C"), None, None),
        (completion(""), None, None),
    ],
    ids=["spellings", "little mass", "hidden logprobs", "no logprobs", "a sentence", "no such option", "empty"],
)
async def test_reading_a_letter(reply, yes, calibrated):
    answer = (await one_answer(reply))[0].answers["q"]
    assert (answer and (pytest.approx(answer.yes), answer.calibrated)) == (None if yes is None else (yes, calibrated))


async def test_a_server_that_refuses_logprobs_is_asked_for_the_letter():
    batch, requests = await one_answer(canned.Answer({"error": "no logprobs"}, 400), completion("A"))
    assert batch.answers["q"] == WeighedAnswer(QUESTIONS["wipes"], (1, 0), calibrated=False)
    assert [(body.get("logprobs"), body["temperature"]) for _, _, body in requests] == [(True, 1), (None, 0)]


@both
async def test_faults_leave_every_answer_unknown(via):
    with decision_server(by_word) as server:
        client, server.status = decider(server.settings(via)), 503
        down = await client.ask("state", QUESTIONS, 30)
        assert (down.fault.code, len(server.requests)) == ("busy", 2), "one more try, and not one for each question"
        server.status, server.delay_s = 200, 2
        late = await client.ask("state", QUESTIONS, 0.3)
        assert (late.fault.code, late.spend.usd) == ("TIMEOUT", None), "it may have been billed"
    assert down.answers == late.answers == dict.fromkeys(QUESTIONS)
    assert (await one_answer(canned.Answer(b"<html>"), via=via))[0].fault.code == "bad_response"


async def test_only_a_whole_answer_is_reused_and_it_costs_nothing():
    with decision_server(lambda state, *asked: None if state == "odd" else by_word(state, *asked)) as server:
        client = decider(server.settings())
        batches = [await client.ask(state, QUESTIONS, 30) for state in ("one", "one", "two", "odd", "odd")]
    assert [batch.cached for batch in batches] == [False, True, False, False, False]
    assert (batches[1].answers, batches[1].spend.requests) == (batches[0].answers, 0)


async def test_a_real_local_model_gives_probabilities_for_free(llama):
    client = decider({"via": "local"}, kobold={"base_url": llama})
    batch = await client.ask("The sky is blue.", {"sky": yes_or_no("Is the sky blue?"), "risk": QUESTIONS["risk"]}, 120)
    assert (batch.fault, batch.spend.requests, batch.spend.usd) == (None, 2, 0)
    known = list(filter(None, batch.answers.values()))
    assert known
    assert all(answer.calibrated and 0 < min(answer.probabilities) < 1 for answer in known)


@both
async def test_a_request_that_was_tried_again_is_counted_twice(via):
    batch, requests = await one_answer(canned.Answer(b"", 504), via=via)
    assert len(requests) == batch.spend.requests == batch.spend.unmetered == 2


async def test_an_unexpected_exception_is_a_fault_like_any_other(monkeypatch):
    monkeypatch.setattr("dshw.llm.client.http_client", lambda *_: 1 / 0)
    batch, _ = await one_answer(completion("A"))
    assert (batch.answers, batch.fault.code) == ({"q": None}, "hook_crashed")
