"""Real logprobs from llama-server. The model is too weak to judge, so a grammar holds it to the reply's form."""

import json

import pytest

from dshw.judge import outcomes
from dshw.judge.scale import worth
from dshw.judge.verdict import NoVerdictError
from dshw.settings.loading import config_path, load_config
from tests.support.cli import dshw_json
from tests.support.judging import ONE_CRITERION, case_of, decide

GRAMMAR = r'root ::= "<score_A> " [A-T] " </score_A>\n<score_B> " [A-T] " </score_B>"'


@pytest.mark.parametrize("via", ["api", "local"])
def test_real_logprobs_go_through_the_command_the_store_and_replay(llama, write_config, tmp_path, via):
    model = {"via": via, "temperature": 0, "extra": {"grammar": GRAMMAR}} | (
        {"base_url": llama} if via == "api" else {}
    )
    write_config(json.dumps({"kobold": {"base_url": llama}, "judge": {"models": [model], "concurrency": 1}}))
    for name, text in {"a": "4", "b": "5", "c.md": "## Criteria\n### Right\nIs it right?"}.items():
        (tmp_path / name).write_text(text)
    command = ["judge", "compare", tmp_path / "a", tmp_path / "b", "--task", "2 + 2?", "--criteria", tmp_path / "c.md"]
    verdict = dshw_json(*command)
    assert (verdict["usage"]["requests"], verdict["cost_usd"]) == (2, 0 if via == "local" else None)
    scores = [score for call in dshw_json("judge", "show", verdict["id"], "--raw")["calls"] for score in call["scores"]]
    weighed = [score for score in scores if score["channel"] == "logprobs"]
    assert weighed
    for score in weighed:
        assert len(score["odds"]) > 1
        assert score["value"] == pytest.approx(sum(worth(letter) * odds for letter, odds in score["odds"].items()))
    again = dshw_json(*command)
    assert (again["scores"], again["usage"]["requests"]) == (verdict["scores"], 0)
    assert {key: dshw_json("judge", "replay")[key] for key in ("replies", "drift")} == {"replies": 4, "drift": []}


def test_a_real_reply_that_is_cut_off_or_a_prompt_that_does_not_fit_gives_no_score(llama, write_config):
    config = load_config(write_config(f"judge: {{models: [{{base_url: '{llama}', max_tokens: 3}}]}}"))
    for texts, codes in (
        (("4", "5"), {"reply_cut_off", "no_score"}),
        (("1 " * 5000, "5"), {"CONTEXT_WINDOW_EXCEEDED"}),
    ):
        with pytest.raises(NoVerdictError) as failure:
            decide(case_of(*texts, rubric=ONE_CRITERION, repeats=1), config=config)
        assert failure.value.code in codes
        assert outcomes.comparison(failure.value.verdict).scores is None


def test_the_local_model_is_started_for_a_call_and_not_for_a_plan(rig):
    rig.configure()
    config_path().write_text(
        json.dumps(json.loads(config_path().read_text()) | {"judge": {"models": [{"via": "local"}]}})
    )
    rig.set_kcpps(contextsize=4096)
    assert dshw_json("judge", "probe", "--dry-run") == {"status": "planned", "requests": 1, "cost_usd": 0}
    assert rig.processes() == []
    assert dshw_json("judge", "probe", code=1)["error"]["code"] == "no_score"  # the fake does not judge
    (sent,) = rig.calls("/chat/completions")
    assert (sent["logprobs"], sent["temperature"], sent["top_k"]) == (True, 1, 0)
