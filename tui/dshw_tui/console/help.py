"""Help and usage errors in the user's language, click's own words included."""

from collections.abc import Iterable
from copy import copy

import click

from dshw_tui.text.i18n import later, t, translated

# Those of click's texts that our commands can lead to. Naming them spares a command that shows none the catalog.
CLICK_TEXTS = frozenset(
    {
        later("Usage:"),
        later("Options"),
        later("Commands"),
        later("required"),
        later("Error: {message}"),
        later("Try '{command} {option}' for help."),
        later("No such option {name!r}."),
        later("No such command {name!r}."),
        later("Did you mean {possibility}?"),
        later("(Did you mean one of: {possibilities}?)"),
        later("Missing command."),
        later("Missing argument"),
        later("Missing option"),
        later("Got unexpected extra argument ({args})"),
        later("Got unexpected extra arguments ({args})"),
        later("Option {name!r} does not take a value."),
        later("Option {name!r} requires an argument."),
        later("Option {name!r} requires {nargs} arguments."),
        later("Argument {name!r} takes {nargs} values."),
        later("Invalid value: {message}"),
        later("Invalid value for {param_hint}: {message}"),
        later("Choose from:\n\t{choices}"),
        later("{value!r} is not one of {choices}."),
        later("{value!r} is not a valid {number_type}."),
        later("{value} is not in the range {range}."),
        later("{value!r} does not match the format {format}."),
        later("{name} {filename!r} does not exist."),
        later("{name} {filename!r} is a file."),
        later("{name} {filename!r} is a directory."),
        later("{name} {filename!r} is not readable."),
    }
)
# click words these as the options are made, so they reach `t` as an option's help.
OPTION_TEXTS = (later("Show this message and exit."), later("Show the version and exit."))


def translate_click() -> None:
    """click asks gettext, which knows only the locale and compiled catalogs."""
    from click import core, exceptions, formatting, parser, types

    def singular(text: str) -> str:
        return translated(text) if text in CLICK_TEXTS else text

    def plural(one: str, many: str, count: int) -> str:
        return singular(one if count == 1 else many)

    for module in (core, exceptions, formatting, parser, types):
        vars(module).update(_=singular, ngettext=plural)


class _Formatter(click.HelpFormatter):
    """click wraps at spaces and counts characters. Chinese has no spaces, and takes two cells to a character."""

    def write_text(self, text: str) -> None:
        super().write_text(_wrapped(text, self.width - self.current_indent))

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 30, col_spacing: int = 2) -> None:
        rows = list(rows)
        indent = self.current_indent + min(col_max, max(len(term) for term, _ in rows)) + col_spacing
        super().write_dl([(term, _wrapped(text, self.width - indent)) for term, text in rows], col_max, col_spacing)


def _wrapped(text: str, width: int) -> str:
    if text.isascii():
        return text
    from dshw_tui.text.lines import text_of, wrap

    paragraphs = (wrap([(paragraph, "plain")], width) for paragraph in text.split("\n\n"))
    # A paragraph that opens with \b is one that click leaves as it is.
    return "\n\n".join("\n".join(["\b", *(text_of(row).rstrip() for row in rows)]) for rows in paragraphs)


class _Context(click.Context):
    formatter_class = _Formatter


class Command(click.Command):
    """Translates its help when it is shown."""

    context_class = _Context

    def get_short_help_str(self, limit: int = 45) -> str:
        return t(self.help or "").partition("\n")[0]

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        shown = copy(self)
        shown.help = t(self.help or "")
        shown.params, shown.add_help_option = list(map(copy, self.get_params(ctx))), False
        for param in shown.params:
            if isinstance(param, click.Option):
                param.help = t(param.help or "")
        super(Command, shown).format_help(ctx, formatter)


class Group(Command, click.Group):
    command_class = Command
