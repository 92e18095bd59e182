import re
from functools import reduce
from importlib.resources import files
from pathlib import Path

import msgspec
import pytest

from dshw import DshwError
from dshw.settings import Config
from dshw.settings.loading import as_shape, load_config
from dshw.settings.section import Section
from dshw_tui.ui.keymap import Keymap
from tests.tools.settings import settings_of

CLEAN = "theme: light\nbell: true\nprices:\n  - {model: 通义, input: 0.5, output: 2}\n"
LAUGHS = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("true", "yes").replace("0.5", "'0.5'") + "keys:\n  # zoom: Z\n",
    ],
)
def test_a_file_as_people_save_it(write_config, saved):
    assert load_config(write_config(saved)) == load_config(write_config(CLEAN)) != Config()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("them: dark", "them: unknown 'them'. Did you mean 'theme'"),
        ("theme: Ligth", "Did you mean 'light'"),
        ("glyphs: fancy", "Choose from: ascii, unicode"),
        ("bell: sometimes", "bell must be true or false"),
        ("steering: {best_of_n: {mode: off}}", "mode must be one of: every_step, never, recovery"),
        ("judge: {repeats: 9}", "judge.repeats must be at most 8"),
        ("judge: {repeats: 1.5}", "judge.repeats must be a whole number"),
        ("judge: {timeout_s: 0}", "judge.timeout_s must be more than 0"),
        ("judge: {timeout_s: 5m}", "judge.timeout_s must be a number"),
        ("judge: {models: deepseek}", "judge.models must be a list"),
        ("judge: {models: [{}, {}, {}, {}, {}, {}]}", "judge.models may have at most 5 entries"),
        ("judge: {models: [{key_env: sk-1}]}", r"models\[0\].key_env must be written like MY_API_KEY"),
        ("judge: {models: [{via: local, model: x}]}", r"models\[0\]: a judge via local takes no"),
        ("tools: {override: {jev_ask: {nam: x}}}", "tools.override.jev_ask.nam: unknown 'nam'. Did you mean 'name'"),
        ("kobold: {model: 7}", "kobold.model must be one piece of text"),
        ("prices: [{model: x, input: 1}]", r"prices\[0\].output is missing"),
        ("prices: [{model: x, input: 1, ouptut: 1}]", r"prices\[0\].ouptut.*'output'"),
        ("prices: [{model: x, input: -1, output: 1}]", r"prices\[0\].input"),
        ("prices: [{model: x, input: .nan, output: 1}]", r"prices\[0\].input"),
        ("prices: [{model: x, input: 1, output: 1, since: 2026-13-45}]", r"prices\[0\].since"),
        ("bell: true\nbell: false", "line 2: bell is set twice"),
        ("theme: dark\n\tbell: true", "line 2"),
        ("just words", "top level"),
        ("theme: 深色".encode("gbk"), "not UTF-8"),
        ("a: " + "[" * 5000, "more than 200 levels"),
        ("a: &a [*a]", "more than 100000 values"),
        (LAUGHS, "more than 100000 values"),
        ("#" * (5 << 20), "larger than 4 MiB"),
        ("keys: {zom: Z}", "Did you mean 'zoom'"),
        ("keys: {zoom: ctrl+entre}", "keys.zoom.*Did you mean 'enter'"),
        ("keys: {zoom: x, find: x}", "given to both zoom and find"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_an_error_names_the_cause(write_config, text, said):
    with pytest.raises(DshwError, match=said):
        Keymap(load_config(write_config(text)))


def _keys(shape, above=()):
    for field in msgspec.structs.fields(shape):
        yield (key := (*above, field.encode_name))
        if isinstance(field.default, msgspec.Struct):
            yield from _keys(type(field.default), key)


def test_whatever_a_key_is_set_to_the_error_is_in_our_words_and_names_it():
    refused = 0
    for key in _keys(Config):
        for value in ("", "a b", "\ud83d", -1, 0.5, 10**30, True, [[]], [{1: 2}], {"a": {1: 2}}, {1: 2}):
            try:
                as_shape(reduce(lambda inner, name: {name: inner}, reversed(key), value), Config, Path("config.yaml"))
            except DshwError as error:
                said, refused = str(error), refused + 1
            else:
                continue
            assert not re.search("Expected|Object|Invalid|`|\\$", said)
            assert key[0] in said
    assert refused > 500


def test_the_example_is_valid_as_it_is_and_uncommented(write_config):
    example = files("dshw_tui").joinpath("settings/config.example.yaml").read_text("utf-8")
    assert load_config(write_config(example)) == Config()
    uncommented = load_config(write_config(re.sub(r"(?m)^# (?=[\w-]+:|  )", "", example)))
    assert Keymap(uncommented).key_for("next") == "e"


def test_a_setting_without_a_description_stops_the_reference():
    with pytest.raises(ValueError, match=r"Undescribed.size needs a docstring"):
        settings_of(Undescribed)


class Undescribed(Section, frozen=True):
    size: int = 1


def test_a_remapped_key_is_taken_from_the_action_that_had_it(write_config):
    keymap = Keymap(load_config(write_config("keys: {find: n, zoom: [=, 0, Shift+z, ^X], sort: f}")))
    assert (keymap.verb_of("n"), keymap.verb_of("f"), keymap.verb_of("s"), keymap.keys_of("next")) == (
        "find",
        "sort",
        None,
        [],
    )
    assert [keymap.verb_of(key) for key in ("=", "0", "Z", "ctrl+x")] == ["zoom"] * 4
