"""`dshw config`."""

import shlex
from collections.abc import Iterator
from itertools import groupby

import click
import msgspec
import yaml

from dshw.base.text import clean
from dshw.pricing import deepseek
from dshw.pricing.checks import price_warnings
from dshw.settings import Config
from dshw.settings.loading import config_path, load_config
from dshw.settings.money import Price, Rates
from dshw_tui.console.common import Group, Invocation, json_option, print_json, print_text, tell
from dshw_tui.console.external import editor_command
from dshw_tui.keys import ACTIONS, VERBS
from dshw_tui.settings.example import create_from_example
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Role, fit, flush_right
from dshw_tui.ui.keymap import Keymap


@click.group(cls=Group, invoke_without_command=True, help=later("Check the settings and show those in force."))
@json_option
@click.pass_context
def config(ctx: click.Context, as_json: bool) -> None:
    if ctx.invoked_subcommand is None:
        settings = ctx.obj.config
        _check(settings)
        tell(f"# {config_path()}" if config_path().exists() else t("# No {path} yet: defaults.", path=config_path()))
        _show(settings, as_json)


@config.command(help=later("Print where the settings file is, or would be."))
@json_option
def path(as_json: bool) -> None:
    if as_json:
        print_json({"path": str(config_path())})
    else:
        print_text(str(config_path()))


@config.command(help=later("Open the settings in your editor, then check them."))
def edit() -> None:
    click.edit(filename=str(create_from_example()), editor=shlex.join(editor_command()))
    _check(load_config())


@config.command(
    "set",
    context_settings={"ignore_unknown_options": True},  # a value may start with a dash
    help=later(
        "Change one setting, and keep the rest of the file as it is. KEY is like judge.repeats or "
        "judge.models[0].model. A list or a section is written as YAML, such as [a, b]."
    ),
)
@click.argument("key")
@click.argument("value")
@json_option
def set_value(key: str, value: str, as_json: bool) -> None:
    _change(key, value, as_json)


@config.command(help=later("Take one setting out of the file, so that it has its default."))
@click.argument("key")
@json_option
def unset(key: str, as_json: bool) -> None:
    _change(key, "", as_json)


def _change(key: str, typed: str, as_json: bool) -> None:
    from dshw.setup.draft import Draft, typed_change  # noqa: PLC0415 (loads httpx)
    from dshw.setup.yaml_edit import one_line  # noqa: PLC0415

    setting, value = typed_change(key, typed)
    draft = Draft({setting.name: value})
    _check(draft.config)
    draft.save()
    in_force = setting.value_in(draft.config)
    if as_json:
        print_json({"path": str(config_path()), "key": setting.name, "value": in_force, "changed": draft.differs})
    else:
        print_text(clean(f"{setting.name}: {one_line(in_force)}"))


@config.command(help=later("Show the price table, yours first."))
@json_option
@click.pass_obj
def prices(call: Invocation, as_json: bool) -> None:
    if as_json:  # valid as a settings file, with one entry for each of DeepSeek's models
        print_json({"prices": [*call.config.prices, *deepseek.current_prices()]})
    else:
        call.print_lines(_price_lines((*call.config.prices, *deepseek.list_prices())))


def _price_lines(table: tuple[Price, ...]) -> Iterator[Line]:
    def columns(first: str, *rest: str, role: Role = "plain") -> Line:
        return [*fit([(first, role)], 44), *((flush_right(cell, 12), role) for cell in rest)]

    def rates(first: str, given: Rates, sign: str) -> Line:
        each = (given.input, given.cache_read, given.cache_write, given.output)
        return columns(first, *(f"{sign}{given.input if rate is None else rate:g}" for rate in each))

    yield columns(t("Per million tokens"), t("input"), t("cache read"), t("cache write"), t("output"), role="dim")
    for (model, provider), entries in groupby(table, lambda price: (price.model, price.provider)):
        yield [(model, "strong"), (f"  {provider or t('any provider')}", "dim")]
        for price in entries:
            sign = figures.symbol(price.currency)
            yield rates("  " + (t("since {date}", date=price.since) if price.since else t("always")), price, sign)
            if price.peak:
                yield rates("    " + t("peak, {hours} UTC", hours=" ".join(price.peak.hours)), price.peak, sign)
    yield [(t("Other providers' prices come from the genai-prices package."), "dim")]


@config.command(help=later("List every key, with its name for the keys setting."))
@json_option
@click.pass_obj
def keys(call: Invocation, as_json: bool) -> None:
    keymap = Keymap(call.config)
    if as_json:
        print_json({verb: keymap.keys_of(verb) for verb in VERBS})
        return
    lines: list[Line] = []
    for verb in VERBS:
        head: Line = [(f"{verb:16}", "strong"), (f"{keymap.all_keys_for(verb):18}", "key")]
        for meaning in dict.fromkeys(action.help for action in ACTIONS if action.verb == verb):
            lines.append([*head, (t(meaning), "plain")])
            head = [(" " * 34, "plain")]
    call.print_lines(lines)


def _check(settings: Config) -> None:
    """Raise for a bad key, and tell of prices that are valid but unlikely."""
    Keymap(settings)
    for warning in price_warnings(settings):
        tell(f"{glyphs.WARNING} {explain(warning)}")


def _show(value: object, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        plain = msgspec.json.decode(msgspec.json.encode(value))  # so that YAML sees no tuples and makes no aliases
        print_text(clean(yaml.safe_dump(plain, sort_keys=False, allow_unicode=True).rstrip()))
