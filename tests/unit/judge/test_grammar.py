import pytest

from dshw.judge.grammar import Grammar
from dshw.kobold.api import Api, Info
from dshw.llm.chat import Chat, ChatMessage
from dshw.settings import JudgeModel
from tests.support.judging import ONE_CRITERION, case_of, decide, judge_server, settings

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("model", "extra", "form"),
    [
        ("smollm2-135m", {}, "brief"),
        ("Qwen2.5-1.5B-Instruct-Q4_K_M", {}, "brief"),
        ("Qwen3-4B", {"reasoning_effort": "high"}, "free"),
        ("GLM-4.5-Air-Q4_K_M", {}, "free"),
        ("Qwen3-30B-A3B", {}, None),
        ("mixtral-8x3b", {}, None),
        ("smollm2-135m", {"grammar": None}, None),
        ("smollm2-135m", {"response_format": {"type": "json_object"}}, None),
    ],
)
async def test_only_a_small_model_is_kept_brief(model, extra, form):
    async def ready():
        return Info("koboldcpp", f"koboldcpp/{model}")

    held = await Grammar(Api(None), ready).holding(Chat((ChatMessage("user", "?"),), extra=extra), ["c1", "c2"])
    assert (held and ("brief" if "{0," in held.extra["grammar"] else "free")) == form


def test_a_server_that_shows_its_kind_only_in_its_reply_is_asked_again_with_a_grammar():
    def fault(body):
        rambling = {"model": "koboldcpp/smol-135m", "choices": [{"message": {"content": "Both are nice."}}]}
        return None if "grammar" in body else (200, rambling)

    with judge_server(fault=fault) as server:
        config = settings(models=(JudgeModel(base_url=server.url),), concurrency=1)
        verdict = decide(case_of("GOOD", "bad", rubric=ONE_CRITERION, repeats=2), config=config)
    assert [len(call.scores) for call in verdict.calls] == [2, 2]
    assert ["grammar" in body for body in server.requests] == [False, True, True]
