"""Ranking and verdicts, and the regression cases of dsh-capability-aware."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.base.paths import cache_dir
from dshw.capabilities.entry import Capability, ServerTool
from dshw.capabilities.search import dictionary, index
from dshw.capabilities.search.finder import Finder
from tests.support.capabilities import inventory, names, need_embedding_model, skill, write
from tests.support.logs import HOSTILE

SHELF = {
    "shrink": "Compress photographs without losing detail.",
    "minutes": "把会议录音整理成纪要。",
    "herbs": "介绍薄荷和罗勒的种植方法。",
    "tides": "Tell when the tide is high at a harbour.",
    "readPDF": "Gets at the pages.",
}
FINDER = Finder(
    [
        *(Capability(type="skill", name=name, description=about) for name, about in SHELF.items()),
        Capability(
            type="mcp",
            name="zoo",
            parts=(ServerTool("feed", "Feed the lions", "a"), ServerTool("wash", "Wash a zebra", "b")),
        ),
    ]
)


@pytest.fixture(params=["words", "semantic"])
def shelf(request, corpus, tmp_path, programs, write_config, compiled_dictionary):
    """The corpus's home, on a machine with a GPU, ffmpeg and WeChat."""
    if request.param == "semantic":
        write_config(f"capabilities: {{model_path: {need_embedding_model()}}}")
    programs("ffmpeg")
    programs("nvidia-smi", "echo 'NVIDIA GeForce RTX 4070, 12282 MiB'")
    write(tmp_path / "share/applications/wechat.desktop", "[Desktop Entry]\nName=WeChat\nName[zh_CN]=微信\n")
    home = shutil.copytree(corpus / "capabilities/home", tmp_path / "corpus")
    job = {"id": "1", "name": "morning", "prompt": "每天早上抓取视频和新闻，检查字幕与弹幕是否齐全，整理后发送。" * 20}
    write(home / "storages/dsh_automation.json", {"tables": {"definitions": [job]}})
    return inventory(home, machine=True)


def test_the_originals_regression_cases(shelf):
    assert names(shelf.find("查A股行情"))[0] == "AKShare"

    wechat = shelf.find("发送文件到微信", limit=50)
    assert names(wechat)[0] == "wechat-send-file"
    assert "WeChat" in names(wechat)
    assert wechat.matches[0].entry.warns("restricted")
    assert names(shelf.find("用 wechat-send-file 处理这份 PDF 合同"))[0] == "wechat-send-file"

    drawing = shelf.find("文生图")
    assert drawing.verdict == "missing"
    assert "Image Studio" in drawing.advice[0].message
    assert shelf.find("量子纠错编译器调优").verdict != "confident"

    subtitles = shelf.find("抓B站字幕")
    assert subtitles.verdict == "confident"
    assert subtitles.matches[0].entry.source.endswith("web-intel/skills/bili-daily/SKILL.md")
    assert names(shelf.find("弹幕"))[0] == "bili-daily", "a long prompt must not outscore a trigger"

    assert "NVIDIA GeForce RTX 4070" in names(shelf.find("用显卡加速转写"))[:1]
    assert names(shelf.find("视频转码用什么", ["tool", "software"]))[0] == "ffmpeg"
    assert set(names(shelf.find("视频转码用什么"))[:2]) == {"ffmpeg", "video-edit"}

    merging = names(shelf.find("合并PDF", limit=50))
    assert merging[0] == "pdf"
    assert merging.index("pdf-legacy") > 2
    named = shelf.find("pdf-legacy")
    assert (names(named)[0], named.verdict) == ("pdf-legacy", "weak")


def test_two_skills_for_one_job_are_ambiguous(home):
    skill(home / "skills", "pdf-one", "处理 PDF 文件")
    skill(home / "skills", "pdf-two", "处理 PDF 表单")
    assert inventory(home).find("处理 pdf").ambiguous
    assert not inventory(home).find("pdf 表单").ambiguous


def test_a_lone_letter_or_character_earns_almost_nothing():
    about = {"b": "Plan b, if all else fails.", "call": "说明调用方式。", "subs": "下载B站视频的字幕。"}
    finder = Finder([Capability(type="skill", name=f"the-{name}", description=text) for name, text in about.items()])
    best, *rest = finder.rank("抓B站字幕").matches
    assert best.entry.name == "the-subs"
    assert all(match.score < best.score / 5 for match in rest)
    assert finder.rank("量子纠错编译器调优").verdict == "missing"


@pytest.mark.parametrize(
    ("query", "name", "how"),
    [
        ("compressing", "shrink", "word"),
        ("comrpess", "shrink", "typo"),
        ("make my pictures smaller", "shrink", "synonym"),
        ("压缩照片", "shrink", "synonym"),
        ("壓縮", "shrink", "translation"),
        ("港口的潮汐", "tides", "translation"),
        ("basil", "herbs", "word"),
        ("meeting notes", "minutes", "synonym"),
        ("ＰＤＦ", "readPDF", "word"),
        ("READPDF", "readPDF", "name"),
        ("read pdf", "readPDF", "name"),
        ("run /tides for photographs", "tides", "name"),
    ],
)
def test_ways_to_match(query, name, how):
    best = FINDER.rank(query).matches[0]
    assert (best.entry.name, best.reasons[-1].how) == (name, how)


@pytest.mark.parametrize("query", ["orchid", "仙人掌"])
def test_a_word_of_the_same_topic_is_found_but_never_with_confidence(query):
    ranking = FINDER.rank(query)
    assert (ranking.matches[0].entry.name, ranking.matches[0].reasons) == ("herbs", [("meaning", query)])
    assert ranking.verdict != "confident"


def test_a_server_is_found_by_its_tools_and_names_the_best():
    assert [(match.entry.name, match.part.name) for match in FINDER.rank("zebra").matches] == [("zoo", "wash")]


def test_the_verdict_hides_nothing():
    queries = (
        "compress photographs",
        "frame photographs",
        "frame, sell, insure and auction antique gilded photographs",
    )
    rankings = list(map(FINDER.rank, queries))
    assert [ranking.verdict for ranking in rankings] == ["confident", "weak", "missing"]
    assert [ranking.matches[0].entry.name for ranking in rankings] == ["shrink"] * 3


@pytest.mark.parametrize("query", ["", "   ", "？！…", "*(\\", "the", "帮我一下"])
def test_a_query_with_no_words_gets_a_plain_answer(home, query):
    skill(home / "skills", "one")
    answer = inventory(home).find(query)
    assert (answer.verdict, answer.matches, [tip.code for tip in answer.advice]) == ("missing", [], ["no_query"])


@pytest.mark.parametrize(
    ("query", "code"),
    [("每天提醒我喝水", "get_automation"), ("a plugin for Jira", "get_plugin"), ("OCR an image", "install")],
)
def test_advice_fits_what_is_missing(home, query, code):
    assert code in [tip.code for tip in inventory(home).find(query).advice]


@given(st.text() | st.lists(st.sampled_from([*SHELF, *SHELF.values(), HOSTILE, "的", "b"])).map(" ".join))
def test_a_limit_or_a_filter_never_reorders(query):
    everything = FINDER.rank(query, limit=99).matches
    assert [match.score for match in everything] == sorted((match.score for match in everything), reverse=True)
    assert FINDER.rank(query, limit=2).matches == everything[:2]
    assert FINDER.rank(query, ["skill"], 99).matches == [match for match in everything if match.entry.type == "skill"]


def test_a_damaged_dictionary_cache_is_made_again(compiled_dictionary, monkeypatch):
    path = write(cache_dir() / "dictionary.msgpack", compiled_dictionary.read_bytes()[:999])
    monkeypatch.setattr(dictionary, "_compile", lambda: {"猫": "\n猫=cat"})
    assert dictionary.dictionary.__wrapped__().meanings("猫") == [["cat"]]
    assert path.stat().st_size < 99


def test_a_large_index_is_kept_until_an_entry_changes(monkeypatch):
    entries = [Capability(type="skill", name=f"n{number}", description="Waters ferns.") for number in range(300)]
    first = Finder(entries).rank("fern")
    with monkeypatch.context() as patch:
        patch.setattr(index, "_postings", lambda *_: pytest.fail("indexed again"))
        assert Finder(entries).rank("fern") == first
    entries[7] = Capability(type="skill", name="n7", description="Tunes pianos.")
    assert [match.entry.name for match in Finder(entries).rank("piano").matches] == ["n7"]


def test_the_real_model_finds_by_meaning_and_caches_its_vectors(home, write_config, monkeypatch):
    for name, about in {"vet": "Gives first aid to dogs.", "oven": "Bakes sourdough.", "wheel": "Mends bikes."}.items():
        skill(home / "skills", name, about)
    assert inventory(home).find("Fahrrad kaputt").matches == []
    write_config(f"capabilities: {{model_path: {need_embedding_model()}}}")
    shelf = inventory(home)
    assert [names(shelf.find(query))[0] for query in ("my puppy is bleeding", "Fahrrad kaputt")] == ["vet", "wheel"]
    assert shelf.find("Fahrrad kaputt").matches[0].reasons == [("meaning", "")]
    assert shelf.find(HOSTILE * 99).problems == []

    from dshw.capabilities.search.embedding import Encoder

    encoded, real = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, texts: encoded.extend(texts) or real(self, texts))
    inventory(home).find("bread")
    assert encoded == ["bread"]


def test_a_model_that_will_not_load_is_named_and_words_still_work(home, write_config, tmp_path):
    skill(home / "skills", "oven", "Bakes bread.")
    write_config(f"capabilities: {{model_path: {tmp_path}/nothing}}")
    answer = inventory(home).find("bread")
    assert (names(answer), [problem.code for problem in answer.problems]) == (["oven"], ["bad_model"])
