import codecs
import os
import random

import pytest
import yaml

from dshw.base.errors import DshwError
from dshw.settings.loading import config_path, load_config
from dshw.setup.draft import Draft, typed_change
from dshw.setup.yaml_edit import edited, value_at, with_value

KEY = "sk-" + "9f3Kq7Lm2Xb8Rt5Vw1Zc6Hn4Jd0Yp3Sa"


def change(name, typed):
    setting, value = typed_change(name, typed)
    Draft({setting.name: value}).save()


@pytest.mark.parametrize(
    ("before", "name", "typed", "after"),
    [
        ("", "bell", "true", "bell: true\n"),
        ("# mine", "judge.repeats", "3", "# mine\njudge:\n  repeats: 3\n"),
        ("---\n# mine\n...\n", "bell", "yes", "---\n# mine\nbell: true\n...\n"),
        ("theme:   dark   # 夜\n", "theme", "light", "theme:   light   # 夜\n"),
        ("theme:  # why\nbell: no\n", "theme", "light", "theme: light  # why\nbell: no\n"),
        ("judge: # j\n#  repeats: 2\n", "judge.repeats", "3", "judge: # j\n  repeats: 3\n#  repeats: 2\n"),
        (
            "judge:\n    cache: no # c\n\n# b\nbell: on",
            "judge.repeats",
            "3",
            "judge:\n    cache: no # c\n    repeats: 3\n\n# b\nbell: on",
        ),
        ("judge: {cache: no}\n", "judge.repeats", "3", "judge: {cache: no, repeats: 3}\n"),
        ('{"bell": true}', "theme", "light", '{"bell": true, theme: light}'),
        (
            "judge:\n  models:\n  - model: a\n",
            "judge.models.1.via",
            "local",
            "judge:\n  models:\n  - model: a\n  - via: local\n",
        ),
        (
            "capture:\n  providers:\n    - a # first\n    - b\nbell: on\n",
            "capture.providers",
            "[c]",
            "capture:\n  providers:\n  # first\n    - c\nbell: on\n",
        ),
        ("judge:\n  repeats: 99\n", "judge.repeats", "3", "judge:\n  repeats: 3\n"),
        ("# top\njudge:\n  repeats: 3\nbell: on\n", "judge.repeats", "", "# top\nbell: on\n"),
        ("bell: on # loud\ntheme: dark\n", "bell", "null", " # loud\ntheme: dark\n"),
    ],
)
def test_only_the_setting_changes(write_config, before, name, typed, after):
    path = write_config(before)
    change(name, typed)
    assert path.read_bytes().decode() == after


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_LE, "utf-16-le"), (codecs.BOM_BE, "utf-16-be")],
)
def test_line_ends_and_encoding_stay(write_config, newline, mark, encoding):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    path = write_config(saved("bell: true # 铃 😀\n"))
    change("kobold.model", "通义")
    assert path.read_bytes() == saved("bell: true # 铃 😀\nkobold:\n  model: 通义\n")


@pytest.mark.parametrize(
    "typed", [r"C:\new\table.gguf", "a #b", "off", "010", "1.10", "a: b", "[x]", "*", "it's", "“q”", "a\nb", "-x"]
)
def test_text_is_stored_as_it_was_typed(typed):
    change("capabilities.programs.cad.exe", typed)
    assert load_config().capabilities.programs == {"cad.exe": typed}


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("judge.repeat", "3", "Did you mean 'repeats'"),
        ("judge.repeats", "9", "at most 8"),
        ("judge.threshold", "0,5", "must be a number"),
        ("capture.max_days", "010", "leading zero"),
        ("capture.providers", "[a，b]", "plain commas"),
        ("redaction.patterns", "[[a-z]]", "single quotes"),
        ("steering.mode", "smart", "set judge.models"),
        ("judge.models.model", "a", r"judge.models\[0\]"),
        ("judge.models[2].model", "a", "next free one is 0"),
        ("bell.loud", "true", "no setting 'loud'"),
        ("kobold.base_url", "localhost:5001", "not an address"),
        ("capture.max_mb", "7", "anchors"),
    ],
)
def test_a_refused_setting_leaves_the_file(write_config, name, typed, said):
    before = b"# mine\ncapture: {max_mb: &most 5}\nsnapshots: {max_mb: *most}\n"
    path = write_config(before)
    with pytest.raises(DshwError, match=said):
        change(name, typed)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == ["config.yaml"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("judge.models[0].key_env", KEY),
        ("judge.models[0].key_env", KEY[3:]),
        ("judge.models[0].model", KEY),
        ("judge.models[0].base_url", f"https://me:{KEY[3:]}@llm.test/v1"),
        ("judge.models[0].base_url", f"https://llm.test/v1?api_key={KEY[3:]}"),
        ("judge.models", f"[{{api_key: {KEY}}}]"),
        ("judge.models[0].extra.api_key", KEY[3:]),
        ("kobold.password_env", "hunter2"),
        ("kobold.model", "plain words of mine"),
        ("notify.command", f"[curl, -u, 'me:{KEY[3:]}']"),
        ("language", KEY),
        (f"key={KEY}", "x"),
    ],
)
def test_a_secret_is_neither_stored_nor_repeated(monkeypatch, name, typed):
    monkeypatch.setenv("OWN_API_KEY", "plain words of mine")
    with pytest.raises(DshwError) as refusal:
        change(name, typed)
    assert refusal.value.code == "secret_in_config"
    assert KEY[3:] not in str(refusal.value)
    assert not config_path().exists()


@pytest.mark.parametrize(
    "variable", ["QWEN_API_KEY", "my_key", "GPT4O_KEY_2", "SILICONFLOW_CN_API_KEY", "ZHIPUAI_API_KEY"]
)
def test_the_name_of_a_variable_is_no_secret(variable):
    change("judge.models[0].key_env", variable)
    assert load_config().judge.models[0].key_env == variable


@pytest.mark.not_on_windows("needs links and modes")
def test_a_linked_file_keeps_its_link_and_mode(write_config, tmp_path):
    link, real = write_config(""), tmp_path / "dotfiles.yaml"
    link.rename(real)
    link.symlink_to(real)
    real.chmod(0o644)
    change("bell", "true")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "bell: true\n", 0o644)
    real.chmod(0o444)
    with pytest.raises(DshwError, match="read-only"):
        change("bell", "false")


def test_an_edit_made_meanwhile_is_not_overwritten(write_config):
    draft, path = Draft({"bell": True}), write_config("theme: light\n")
    with pytest.raises(DshwError, match="changed meanwhile"):
        draft.save()
    assert path.read_text() == "theme: light\n"


def test_any_edit_of_any_layout_gives_the_value_and_keeps_every_comment():
    chance = random.Random(24)

    def made_up(depth):
        kind = chance.randrange(4) if depth else 0
        if kind < 2:
            return chance.choice([1, True, "a b", "x: #y", "", [], {}])
        items = [made_up(depth - 1) for _ in range(chance.randint(1, 3))]
        return items if kind == 2 else dict(zip("abc", items, strict=False))

    for _ in range(300):
        data = {"a": made_up(3), "b": made_up(2)}
        style = {"default_flow_style": chance.choice([True, False, None]), "indent": chance.choice([2, 4])}
        lines = yaml.safe_dump(data, width=1000, **style).splitlines()
        text = "".join(f"{line} # c{at}.\n# d{at}.\n" for at, line in enumerate(lines))
        keys, inner = (), data
        while isinstance(inner, dict | list) and (not keys or chance.random() < 0.7):
            keys += (chance.choice("abc") if isinstance(inner, dict) else chance.randint(0, len(inner)),)
            inner = value_at(data, keys)
        removes = inner is not None and len(value_at(data, keys[:-1])) > 1 and chance.random() < 0.4
        value = None if removes else made_up(2)
        result = edited(text, keys, value)
        assert yaml.safe_load(result) == with_value(data, keys, value), (text, keys, value, result)
        assert all(f"# {letter}{at}." in result for at in range(len(lines)) for letter in "cd"), (text, result)
