"""Help and usage errors in the user's language, click's own words included."""

from collections.abc import Iterable
from copy import copy
from typing import NoReturn

import click

from dshw_tui.text.i18n import t, translated, translating_libraries


def show_usage_error(error: click.ClickException) -> None:
    """Print an error of click's on stderr, in the user's language."""
    with translating_libraries():
        error.show()


class _Formatter(click.HelpFormatter):
    """Wraps help by terminal cells. click counts characters and breaks at spaces, which fails for Chinese."""

    def write_text(self, text: str) -> None:
        super().write_text(_wrapped(text, self.width - self.current_indent))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        rows = list(rows)
        indent = self.current_indent + min(col_max, max(len(term) for term, _ in rows)) + col_spacing
        super().write_dl([(term, _wrapped(text, self.width - indent)) for term, text in rows], col_max, col_spacing)


def _wrapped(text: str, width: int) -> str:
    if text.isascii():
        return text
    from dshw_tui.text.lines import text_of, wrap  # noqa: PLC0415 (it imports Rich)

    paragraphs = (wrap([(paragraph, "plain")], width) for paragraph in text.split("\n\n"))
    # A paragraph that opens with \b is one that click leaves as it is.
    return "\n\n".join("\n".join(["\b", *(text_of(row).rstrip() for row in rows)]) for rows in paragraphs)


class _Context(click.Context):
    formatter_class = _Formatter

    def fail(self, message: str) -> NoReturn:
        super().fail(translated(message))  # click words "Missing command." after the parsing


class Command(click.Command):
    """A command whose help and usage errors are translated when they are shown."""

    context_class = _Context

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing or args == ["--version"]:  # neither shows a text, so spare them the settings
            return super().parse_args(ctx, args)
        with translating_libraries():
            return super().parse_args(ctx, args)

    def get_short_help_str(self, limit: int = 45) -> str:
        return t(self.help or "").partition("\n")[0]

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = copy(self)
        shown.help = t(self.help or "")
        shown.params, shown.add_help_option = list(map(copy, self.get_params(ctx))), False
        for param in shown.params:
            if isinstance(param, click.Option):
                param.help = t(param.help or "")
        with translating_libraries():
            super(Command, shown).format_help(ctx, formatter)


class Group(Command, click.Group):
    """A group of commands, translated in the same way."""

    command_class = Command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        with translating_libraries():
            return super().resolve_command(ctx, args)
