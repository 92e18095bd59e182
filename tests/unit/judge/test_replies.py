"""Reading scores and findings out of a reply."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.base.errors import DshwError
from dshw.judge.replies import read_findings, read_scores, worth_keeping
from dshw.judge.verdict import JudgeJob, JudgeRemark
from dshw.llm.chat import Alternative, Reply, Token
from tests.support.judging import case_of, tagged


def token(text, odds=None):
    alternatives = tuple(Alternative(each, p if p < 0 else math.log(p)) for each, p in (odds or {}).items())
    return Token(text, next((each.logprob for each in alternatives if each.token == text), 0), alternatives)


def reply(*tokens, **fields):
    tokens = tuple(token(each) if isinstance(each, str) else each for each in tokens)
    return Reply(text="".join(each.token for each in tokens), tokens=tokens, **fields)


def score(answer, scale="quality"):
    return read_scores(answer, ["score_A"], scale)[0]


def test_the_expectation_sums_spellings_and_leaves_out_other_tokens():
    odds = {" B": 0.5, "B": 0.1, " A": 0.2, " F": 0.1, " the": 0.1, " T": -9999}
    answer = reply("<score", "_A", ">", token(" B", odds), " </score_A>")
    assert (round(score(answer).value, 6), score(answer).channel) == (0.935673, "logprobs")
    assert score(answer).odds == pytest.approx({"A": 2 / 9, "B": 6 / 9, "F": 1 / 9})
    text_only = score(Reply(text=answer.text))
    assert (round(text_only.value, 6), text_only.channel) == (0.947368, "letter")


def test_progress_runs_the_other_way():
    assert [score(Reply(text=f"<score_A>{letter}</score_A>"), "progress").value for letter in "AnT"] == [0, 13 / 19, 1]


@pytest.mark.parametrize(
    "tokens",
    [
        ["<score_A", token(">A", {">A": 0.5, "> t": 0.5}), "</score_A>"],
        ["<score_A>", token(" ", {" ": 0.6, " C": 0.4}), token("A", {"A": 0.5, "T": 0.5}), "</score_A>"],
        [
            "<score_A>",
            token(" T", {" T": 1}),
            "</score_A> no, <score_A>",
            token("A", {"A": 0.5, "T": 0.5}),
            "</score_A>",
        ],
        ["<score_A>", Token("A", math.log(0.5), (Alternative("T", math.log(0.5)),)), "</score_A>"],
    ],
    ids=["fused with the bracket", "after a bare space", "the last tag", "not among its alternatives"],
)
def test_the_distribution_is_that_of_the_token_that_spelt_the_letter(tokens):
    assert score(reply(*tokens)).value == pytest.approx(0.5)


@pytest.mark.parametrize(
    "answer",
    [
        reply("<score_A>", token(" C", {" C": -20, " A": 0.01}), "</score_A>"),
        reply("<score_A>", token("C</", {"C</": 0.3, "A": 0.7}), "score_A>"),
        reply("<score_A>", Token("C", math.nan, (Alternative("A", -math.inf),)), "</score_A>"),
        Reply(text="<score_A>C</score_A>", tokens=reply("<score_A>", token("A", {"A": 1}), "</score_A>").tokens),
    ],
    ids=["little letter mass", "fused with the closing tag", "not finite", "tokens of another text"],
)
def test_logprobs_that_cannot_be_trusted_give_way_to_the_written_letter(answer):
    assert (score(answer).value, score(answer).channel) == (17 / 19, "letter")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply("<score_A>", token(" I", {" I": 0.9}), " think it fails </score_A>"), "holds 'I think it fails'"),
        (reply("<score_A>", token(" ", {" ": 0.5, " A": 0.5}), "</score_A>"), "holds ''"),
        (Reply(text="<score_A> U </score_A>"), "holds 'U'"),
        (Reply(text="<score_A> A </score_A> or rather <score_A> 19 </score_A>"), "holds '19'"),
        (reply("<score_A>", token(" A", {" A": 1})), "has no <score_A> tag"),
        (Reply(text="The first is better."), "It ends: 'The first is better.'"),
        (Reply(text="", reasoning=tagged("A", "T")), "in the model's reasoning"),
        (Reply(text=f"<think>{tagged('A', 'T')}</think>Done."), "in the model's reasoning"),
        (Reply(text="", reasoning="Let me see", finish_reason="length"), "while still thinking"),
        (Reply(text=f"<think>{tagged('A', 'T')}", finish_reason="length"), "while still thinking"),
        (Reply(text=tagged("A", "T") + " But wait", finish_reason="length"), "before it ended"),
        (Reply(text="\n", finish_reason="stop"), "The reply is empty"),
    ],
)
def test_a_reply_with_no_usable_letter_is_an_error_that_names_the_cause(answer, cause):
    with pytest.raises(DshwError, match=cause):
        score(answer)


@given(
    st.lists(st.sampled_from(["<score_A>", "</score_A>", "<score_A", ">B", " B", "b", " ", "ß", "İ", "", "<think>"]))
)
def test_any_reply_gives_an_error_or_a_score_that_survives_storage(pieces):
    answer = reply(*(token(piece, {piece: 0.7, "T": 0.3}) for piece in ["<score_A>", *pieces, "</score_A>"]))
    try:
        read = score(answer)
    except DshwError:
        return
    assert read.letter == "B"
    assert 0 <= read.value <= 1
    assert score(worth_keeping(answer, case_of("a", "b"))) == read


def test_findings_are_mapped_back_after_a_swap_and_bad_ones_cost_no_score():
    case = case_of("[step 1.2]\nfirst", "second")
    text = """
        <finding evidence="A" severity="high">An unknown attribute.</finding>
        <finding evidence="C">An unknown candidate.</finding>
        <finding evidence="A step 1.2">A step of the other candidate.</finding>
        <finding evidence="A" criterion="other">Another criterion.</finding>
        <finding evidence="B step 1.2" action="Run it.">Never
        run.</finding>
        <finding criterion="specification" evidence="a">{long}</finding>
        <finding evidence="A">Third.</finding><finding evidence="A">One too many.</finding>
    """
    answer = Reply(text=tagged("A", "B", text.format(long="x" * 900)))
    assert read_findings(answer, case, JudgeJob((1, 0), "specification", 1)) == (
        JudgeRemark(0, "specification", "Never run.", "Run it.", "1.2"),
        JudgeRemark(1, "specification", "x" * 400),
        JudgeRemark(1, "specification", "Third."),
    )
    assert score(answer).value == 1
