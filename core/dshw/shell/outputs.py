"""What a command would print, as far as its text tells: mostly, which paths it would list."""

import posixpath
import re
from collections.abc import Callable

from dshw.shell import paths
from dshw.shell.command import APPEND, OVERWRITE, ShellCommand, printed_by, sources
from dshw.shell.listings import LISTINGS, names_in_columns, narrowed
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.words import join

LITERAL = "<<"  # the program of a command that stands for literal input
PIPE = "/dev/fd/63"  # what a process substitution becomes
TEMPORARY = "/tmp/tmp.XXXXXX"
_PASSES_ON = frozenset(
    {OVERWRITE, APPEND, "cat", "tee", "sort", "uniq", "tac", "tr", "sort-object", "out-string", "out-file"}
)
_FILTERS = frozenset({"grep", "egrep", "rg", "head", "tail", "findstr", "where-object", "select-object"})
_EDITORS = frozenset({"awk", "gawk", "sed", "cut"})
# In awk's string, or at the start of what sed puts in.
_ADDS_A_PATH = re.compile(rf"""{UNKNOWN}|"(?:/|~|\.\.)|\bs(\W).{{0,200}}?\1(?:\\/|(?!\1)/|~|\.\.)""")
_PICKS_LINES = re.compile(r"^-n$|^\s*/.*/(?!d)|!d|\$\w+\s*(?:==|~|[<>])|\bNR\s*>\s*(?:[2-9]|\d\d)")
_C_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[nt\\'\"])")
_FORMAT = re.compile(r"%[-\d.]*[sbdq]")
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document")}


def lines(command: ShellCommand | None) -> list[str]:
    filtered = takes_a_field = False
    while command and command.stdin and (command.program in _PASSES_ON | _FILTERS or _keeps_names(command)):
        filtered |= command.program in _FILTERS and not _selects_a_property(command)
        if command.program in _EDITORS:
            filtered, takes_a_field = filtered or _picks_lines(command), True
        command = command.stdin
    if command and takes_a_field:
        return [narrowed(name) if filtered else name for name in names_in_columns(command)]
    known = command and (_PRINTERS.get(command.program) or LISTINGS.get(command.program))
    found = known(command) if command and known else [UNKNOWN]
    return [narrowed(line) for line in found] if filtered else found


def substituted(command: ShellCommand | None) -> list[str]:
    """The values of `$(command)`."""
    return [printed_by(line.rstrip("\n"), [command]) for line in lines(command)] if command else [UNKNOWN]


def input_text(command: ShellCommand) -> str | None:
    return printed_by(join(lines(command.stdin), "\n"), [command.stdin]) if command.stdin else None


def unescape(text: str) -> str:
    named = {"n": "\n", "t": "\t"}
    return _C_ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][0] == "x" else named.get(m[1], m[1]), text)


def files_written(command: ShellCommand) -> list[str]:
    """The files that get the command's output."""
    match command.program:
        case ">" | ">>" | "tee":
            return command.options().operands
        case "curl" | "wget":
            options = command.options(valued := _OUTPUT_OPTIONS[command.program])
            by_url = options.has("-O", "--remote-name") or command.program == "wget"
            urls = [word.partition("?")[0] for word in options.operands if by_url and "/" in word]
            return options.values(*valued) or [paths.name_of(url) for url in urls]
        case "invoke-webrequest" | "invoke-restmethod":
            return command.parameters(("outfile",)).values("outfile")
        case "out-file" | "set-content" | "add-content":
            options = command.parameters(("path", "filepath", "literalpath", "value", "encoding"))
            return options.values("path", "filepath", "literalpath") or options.operands[:1]
        case "tar":
            options = command.options(("-f", "--file"))
            old_style = options.operands[1:2] if "f" in "".join(command.args[:1]) else []  # `tar czf FILE`
            return options.values("-f", "--file") or old_style
        case "zip":
            return command.options().operands[:1]
    return []


def appends(command: ShellCommand) -> bool:
    """Whether the files that it writes keep what they held."""
    if command.program == "out-file":
        return command.parameters((), ("append",)).has("append")
    return command.program in (APPEND, "add-content") or (
        command.program == "tee" and command.options().has("-a", "--append")
    )


def _keeps_names(command: ShellCommand) -> bool:
    """Whether an editor only trims its lines. One that adds a path could lead anywhere."""
    return command.program in _EDITORS and not any(map(_ADDS_A_PATH.search, command.args))


def _picks_lines(command: ShellCommand) -> bool:
    return command.program != "cut" and any(map(_PICKS_LINES.search, command.args))


def _selects_a_property(command: ShellCommand) -> bool:
    return command.program == "select-object" and command.parameters(("expandproperty",)).has("expandproperty")


def _echo(command: ShellCommand) -> list[str]:
    words = [word for word in command.args if word not in ("-n", "-e", "-ne", "-en")]
    text = join(words, " ")
    return [text if sources(text) or len(words) == len(command.args) else unescape(text)]


def _printf(command: ShellCommand) -> list[str]:
    template, *values = command.args or [""]
    template, waiting = unescape(template), iter(values)
    if len(_FORMAT.findall(template)) == 1 and len(template) < 100:  # it is used again for each value
        return [value.join(_FORMAT.split(template)).removesuffix("\\0") for value in values] or [""]
    return [_FORMAT.sub(lambda _: next(waiting, ""), template)]


def _content(command: ShellCommand) -> list[str]:
    """What `Set-Content` puts in its file."""
    options = command.parameters(("path", "literalpath", "value", "encoding"))
    by_position = options.operands[not options.has("path", "literalpath") :]
    return options.values("value") or by_position or lines(command.stdin)


def _mktemp(command: ShellCommand) -> list[str]:
    return [TEMPORARY]


def _each_operand(change: Callable[[ShellCommand, str], str]) -> Callable[[ShellCommand], list[str]]:
    return lambda command: [change(command, word) for word in command.options().operands] or [UNKNOWN]


def _parent(command: ShellCommand, word: str) -> str:
    return UNKNOWN if UNKNOWN in word else posixpath.dirname(command.resolve(word))


def _join_path(command: ShellCommand) -> list[str]:
    return [join([arg for arg in command.args if not arg.startswith("-")], "/")]


def _new_item(command: ShellCommand) -> list[str]:
    options = command.parameters(("path", "name", "itemtype", "type", "value", "erroraction", "ea"))
    parts = (options.values("path") or options.operands)[:1] + options.values("name")
    return [join(parts, "/") or UNKNOWN]


_PRINTERS: dict[str, Callable[[ShellCommand], list[str]]] = {
    LITERAL: lambda command: command.args,
    "echo": _echo,
    "printf": _printf,
    "write-output": lambda command: command.args or [""],
    **dict.fromkeys(("set-content", "add-content"), _content),
    "join-path": _join_path,
    "new-item": _new_item,
    **dict.fromkeys(("mktemp", "new-temporaryfile"), _mktemp),
    **dict.fromkeys(("pwd", "get-location"), lambda command: [command.cwd]),
    **dict.fromkeys(("realpath", "readlink", "resolve-path", "convert-path"), _each_operand(ShellCommand.resolve)),
    **dict.fromkeys(("dirname", "split-path"), _each_operand(_parent)),
    "whoami": lambda command: [paths.name_of(command.home)],
    "id": lambda command: [paths.name_of(command.home) if command.options().has("-n") else "0"],
    "basename": _each_operand(lambda _, word: paths.name_of(word)),
    **dict.fromkeys(
        ("date", "seq", "wc", "uuidgen", "uname", "hostname", "get-date", "get-random", "new-guid"), lambda _: ["0"]
    ),
}
