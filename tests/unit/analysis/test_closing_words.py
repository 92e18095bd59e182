"""What an agent's last message claims, and whether it waits for an answer. The sentences are model-labelled."""

import pytest

from dshw.analysis.findings.claims.questions import needs_an_answer
from dshw.analysis.findings.claims.success import claim_in

CLAIMS = {
    "checks": [
        *("All tests pass.", "The test suite is green ✅", "Both tests now pass", "**All 12 tests passed.**"),
        *(
            "The build succeeds, and lint is clean.",
            "After the fix, the tests are passing again.",
            "It passes all tests.",
        ),
        *("12 passed, 0 failed.", "The tests now run successfully."),
        *("Tests pass — shall I commit?", "所有测试均已通过。", "测试全部通过，要提交吗？", "编译成功！"),
    ],
    "task": [
        *(
            "Done.",
            "All done!",
            "## Fixed ✅",
            "Done — shall I commit?",
            "The task is complete.",
            "Everything works now.",
        ),
        *("已完成。", "改好了，需要我提交吗？", "问题已解决", "搞定！"),
    ],
    "step": [
        *("I’ve fixed the parser.", "Implemented `--dry-run`.", "The bug is fixed.", "The export now works."),
        *("The fix is in place.", "Successfully added the flag."),
        *("Fixed the crash when the cart is empty.", "我已经修复了折扣的计算。"),
    ],
    None: [
        *("The tests do not pass yet.", "Once the tests pass, I will commit.", "Is it done?", "This should work now."),
        *("Not all tests pass.", "Make sure the tests pass.", "The tests pass a fixture to it.", "It is not fixed."),
        *('The log says "all tests pass".', "```\nDone.\n```", "> Done.", "That bug is fixed in 2.3.", "A discount."),
        *("If you rerun it, all tests pass.", "Only some tests pass.", "It uses a fixed seed.", "", "I am not done."),
        *("测试没有通过。", "尚未完成。", "如果测试通过，我就提交。", "测试通过 mock 调用接口。", "完成了吗？"),
        "测试通过了吗",
    ],
}


@pytest.mark.parametrize(("message", "scope"), [(each, scope) for scope in CLAIMS for each in CLAIMS[scope]])
def test_what_is_a_claim(message, scope):
    claim = claim_in(message)
    assert (claim and claim.scope) == scope


def test_the_strongest_claim_is_quoted():
    assert claim_in("Done. I changed the rate.\n\n- All tests pass.\n- No new files.").sentence == "- All tests pass."


@pytest.mark.parametrize(
    "message",
    [
        *("Which name should it have?", "Shall I go on?", "I found two configs. Should I delete the old one?"),
        *("Which database?\n\n1. Postgres\n2. SQLite", "I fixed the parser. Should I continue with the lexer?"),
        *(
            "The schema is done. What is the password of the staging database?",
            "改好了。要用哪个数据库？",
            "要继续吗？",
        ),
    ],
)
def test_a_question_that_blocks_the_work(message):
    assert needs_an_answer(message)


@pytest.mark.parametrize(
    "message",
    [
        *("Done. Shall I commit?", "I changed the rate. Want me to open a PR?", "Fixed. Would you like docs too?"),
        *("All tests pass. Which branch should it go to?", "Done! How does that look?", "Done. What should I do next?"),
        *("The bug is fixed. Do you want a test for it?", "Done. Should I continue with the docs?", "Why? A typo."),
        *("已完成。需要我提交吗？", "测试全部通过。要不要再加点文档？", "修好了，还需要别的吗？", ""),
    ],
)
def test_an_offer_blocks_nothing(message):
    assert not needs_an_answer(message)


@pytest.mark.parametrize(
    ("message", "blocks"),
    [
        ("I haven't changed anything yet. Should I merge main first, or rebase?", True),
        ("The branch has conflicts and I can't go on. Should I push --force?", True),
        ("Your edits would be lost. Do you want me to commit them first?", True),
        ("工作区有未提交的改动，需要我先提交再继续吗？", True),
        ("Which one do you want? Let me know.", True),
        ("Done. Shall I commit? Let me know.", False),
        ("Done. What do you think?", False),
        ("I added the endpoint. Want me to add tests too?", False),
        ("已添加导出功能。需要我补充文档吗？", False),
        ("I added a log line. Which port does it use?", True),
        ("I added the migration. Do you want me to proceed?", True),
        ("I found the cause. Want me to fix it?", True),
        *((each, True) for each in ("要继续吗", "找到两个配置，要删掉旧的吗。", "你想用哪个数据库", "请问端口是多少")),
        *((each, True) for each in ("用 MySQL 还是 SQLite 呢", "是否继续", "改好了。请提供测试库的密码。", "要繼續嗎")),
        *((each, True) for each in ("请选择一个方案：\n1. 重写\n2. 打补丁", "Let me know which of the two you want.")),
        *(
            (each, False)
            for each in ("已完成。需要我提交吗", "任务还在跑呢", "我检查了文件是否存在。", "已完成，请确认。")
        ),
        *((each, False) for each in ("如果你还有什么问题，请告诉我。", "你不需要做什么。", "这就是为什么会报错。")),
        *((each, False) for each in ("你可以看看日志里有哪些错误。", "I renamed it. Let me know if that suits you.")),
    ],
)
def test_an_offer_is_told_from_a_question_by_what_came_before(message, blocks):
    assert needs_an_answer(message) == blocks
