"""What all commands share: their context, their options, and the ways out to stdout and stderr."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dshw.base import jsontext
from dshw.base.code_pages import piped_as_unicode
from dshw.base.errors import DshwError
from dshw.base.files import as_text
from dshw.base.text import clean
from dshw_tui.console.encoding import STAND_IN, portable_json
from dshw_tui.console.help import Command as Command
from dshw_tui.console.help import Group as Group
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import later, t

if TYPE_CHECKING:
    from dshw.home import FullHome
    from dshw.settings import Config
    from dshw_tui.text.lines import Line

T = TypeVar("T")

_MAX_PROCESSES = 3  # each takes about 30 MB
_ITEMS_AT_ONCE = 32
_COLOURS = {
    **dict.fromkeys(("good", "tool", "string"), "green"),
    **dict.fromkeys(("warn", "approval", "retry"), "yellow"),
    **dict.fromkeys(("accent", "key"), "cyan"),
    "bad": "red",
    "model": "blue",
    "compaction": "magenta",
}


def _variable_name(_ctx: click.Context, _param: click.Parameter, name: str | None) -> str | None:
    if name and not name.isidentifier():
        raise click.UsageError(t("--key-env takes the name of a variable, not the key."))
    return name


key_env_option = click.option(
    "--key-env", metavar="NAME", callback=_variable_name, help=later("The variable that holds its key.")
)
json_option = click.option("--json", "as_json", is_flag=True, help=later("Print one JSON value, for scripts."))


@dataclass
class Invocation:
    """The options given before the command, and the settings and `FullHome` that follow from them."""

    named_home: Path | None
    demo: bool

    @cached_property
    def home_path(self) -> Path:
        """Return the home. If that is only the first of several, say so to whoever is watching."""
        from dshw.base.paths import harness_home  # noqa: PLC0415 (not needed for --help)
        from dshw.sessions.homes import is_undecided  # noqa: PLC0415 (not needed for --help)

        path = harness_home(self.named_home)
        if not self.named_home and sys.stderr.isatty() and is_undecided():
            tell(t("Using {path}. The desktop app has another home: choose with `dshw homes`.", path=path))
        return path

    @cached_property
    def config(self) -> "Config":
        from dshw.settings.loading import load_config  # noqa: PLC0415 (not needed for --help)

        return load_config()

    @cached_property
    def home(self) -> "FullHome":
        from dshw.home import FullHome  # noqa: PLC0415 (not needed for --help)
        from dshw_tui.console.upgrade import renew_old_bridge  # noqa: PLC0415 (not needed for --help)

        if renew_old_bridge(path := self.home_path):
            tell(t("The bridge in {path} has been upgraded. Restart any harness that is running.", path=path))
        return FullHome(path, processes=min(_MAX_PROCESSES, os.cpu_count() or 1))

    def print_lines(self, lines: Iterable["Line"]) -> None:
        """Print styled lines, in colour on a terminal."""
        from dshw_tui.text.lines import safe  # noqa: PLC0415 (it loads Rich, which JSON output does not need)

        coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        for line in lines:
            text = "".join(_styled(text, role) if coloured else text for text, role in safe(line)).rstrip()
            print_text(text.translate(glyphs.TO_ASCII) if self.config.glyphs == "ascii" else text)


class Number(click.FloatRange):
    """A finite number in a range. click's own range lets `nan` through, since no comparison with it is true."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(t("{value!r} is not a finite number.", value=value), param, ctx)
        return number


def refuse_options(words: Iterable[str]) -> None:
    """Reject a misspelt option, which a command that accepts filters such as `-is:done` would take for a filter."""
    if unknown := next((word for word in words if word.startswith("--")), None):
        raise click.NoSuchOption(unknown, t("No such option {name!r}.", name=unknown))


def answer_stdin(shape: type[T], answer: Callable[[T], object]) -> bool:
    """Answer each JSON line on stdin with one on stdout, or with an error. Return whether all could be read."""
    from dshw.base.jsonfile import parse_line  # noqa: PLC0415 (not needed for --help)

    all_read = True
    for number, line in enumerate(sys.stdin.buffer, 1):
        if line.isspace():
            continue
        try:
            asked = parse_line(piped_as_unicode(line), shape, f"Line {number}", "bad_line")
        except DshwError as error:
            print_json({"error": error.problem.to_json()})
            all_read = False
        else:
            print_json(answer(asked))
    return all_read


def read_stdin(limit: int) -> str:
    """Read all of stdin as text, of at most `limit` bytes."""
    data = sys.stdin.buffer.read(limit + 1)
    return as_text(data if len(data) > limit else piped_as_unicode(data), "stdin", limit)


def terminal_width(otherwise: int) -> int:
    """Return the terminal's width, or `otherwise` if the output goes to a file or a pipe."""
    import shutil  # noqa: PLC0415 (it loads the compression modules)

    return shutil.get_terminal_size((otherwise, 0)).columns


def width_up_to(most: int) -> int:
    return min(most, terminal_width(most))


def print_json(value: object) -> None:
    click.echo(_encoded(value))


def print_long_json(record: Mapping[str, object]) -> None:
    """Print the same as `print_json`, but the record's lists a part at a time, so that no copy of it all is made."""
    write = sys.stdout.buffer.write
    write(b"{")
    for number, (name, value) in enumerate(record.items()):
        write(b"," * bool(number) + jsontext.dumps(name) + b":")
        if isinstance(value, list):
            write(b"[")
            for start in range(0, len(value), _ITEMS_AT_ONCE):
                items = map(jsontext.dumps, value[start : start + _ITEMS_AT_ONCE])
                write(b"," * bool(start) + portable_json(b",".join(items)))
            write(b"]")
        else:
            write(_encoded(value))
    click.echo(b"}")


def _encoded(value: object) -> bytes:
    return portable_json(jsontext.dumps(value))


def print_text(text: str) -> None:
    """Print text that has no control characters. What the output's encoding lacks gets a stand-in."""
    click.echo(text.encode(sys.stdout.encoding, STAND_IN).decode(sys.stdout.encoding))


def tell(message: str) -> None:
    """Print a message for people on stderr."""
    click.echo(clean(message), err=True)


def report(code: str, message: str, as_json: bool) -> None:
    """Print an error on stderr, and with `as_json` also on stdout."""
    if as_json:
        print_json({"error": {"code": code, "message": message}})
    tell(f"dshw: {message}")


def _styled(text: str, role: str) -> str:
    return click.style(text, fg=_COLOURS.get(role), bold=role == "strong" or None, dim=role in ("dim", "faint") or None)
