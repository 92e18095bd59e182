import asyncio
import codecs
import json
import subprocess
import sys

import pytest
import yaml

from dshw.base.errors import DshwError, UsageError
from dshw.plugins import watch
from dshw.plugins.call import parse_arguments
from dshw.plugins.skill_rules import check_skills
from dshw.plugins.skill_scaffold import new_skill
from tests.support.cli import dshw_json
from tests.support.plugins import plugin, write


def test_arguments_are_joined_from_every_spelling(tmp_path):
    (file := tmp_path / "a.json").write_bytes(codecs.BOM_UTF16_LE + '{"城市":\r\n"北京"}'.encode("utf-16-le"))
    words = ['{"a": "x=y"}', f"@{file}", "text=7", "count:=7", "url=http://a/?b:=c", "empty="]
    expected = {"a": "x=y", "城市": "北京", "text": "7", "count": 7, "url": "http://a/?b:=c", "empty": ""}
    assert parse_arguments(words) == expected


@pytest.mark.parametrize("word", ["{a: 1}", "[1]", "plain", "=1", "a:=b", "@gone.json", "a:=NaN", '{"a": 1e999}'])
def test_bad_arguments_are_wrong_usage(word):
    with pytest.raises(UsageError):
        parse_arguments([word])


@pytest.mark.parametrize("name", ["release-notes", "2024", "no"])
def test_a_new_skill_passes_the_strict_check(tmp_path, name):
    new_skill(name, tmp_path)
    assert check_skills([tmp_path / name / "SKILL.md"], strict=True).findings == []


def test_a_new_skill_keeps_its_description_and_overwrites_nothing(tmp_path):
    description = '整理 😀: "notes" # {{name}} \\ Use when asked. Not for code.'
    made = dshw_json("skill", "new", "notes", "--description", description, cwd=tmp_path)
    text = (tmp_path / ".dsh/skills/notes/SKILL.md").read_text("utf-8")
    assert (made["problems"], yaml.safe_load(text.split("---")[1])["description"]) == ([], description)
    for name, code in {"notes": "exists", "../up": "bad_name", "My_Skill": "bad_name"}.items():
        with pytest.raises(DshwError) as raised:
            new_skill(name, tmp_path / ".dsh/skills")
        assert raised.value.code == code


def test_watching_checks_again_after_a_save(tmp_path):
    folder = plugin(tmp_path / "p")
    command = [sys.executable, "-m", "dshw_tui", "plugin", "check", folder, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watching:
        try:
            assert json.loads(watching.stdout.readline())["ok"]
            write(folder, {"index.js": "export const = 1"})
            assert not json.loads(watching.stdout.readline())["ok"]
        finally:
            watching.terminate()


@pytest.mark.parametrize("restarts", [True, False])
def test_a_save_during_the_work_counts_and_what_the_work_writes_does_not(tmp_path, monkeypatch, restarts):
    monkeypatch.setattr(watch, "_POLL_S", 0.001)
    folder, seen, looks = plugin(tmp_path, "first"), [], []
    stamps = watch._stamps
    monkeypatch.setattr(watch, "_stamps", lambda folder: looks.append(1) or stamps(folder))

    async def work():
        seen.append((folder / "index.js").read_text())
        write(folder, {"index.js": "second", "state.json": str(len(seen)), "node_modules/a.js": str(len(seen))})
        if restarts and len(seen) == 1:
            await asyncio.Event().wait()  # it hangs

    async def watch_for_a_while():
        task = asyncio.create_task(watch.on_each_save(folder, work, restarts))
        while len(looks) < 20 and not task.done():
            await asyncio.sleep(0.001)

    asyncio.run(watch_for_a_while())
    assert seen == ["first", "second"]
