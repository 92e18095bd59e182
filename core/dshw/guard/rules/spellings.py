"""Normalizes what users write in rules, such as `Bash` or `$HOME/keep`, to the form that is matched."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from dshw.guard.rules.rule import Exemption, Rule
from dshw.sessions.dsh.tools import TOOLS
from dshw.shell.scope import WINDOWS_VALUES
from dshw.shell.words import expand_braces

# What other agents call the harness's tools, in lower case and without separators.
_OTHER_NAMES = {
    **dict.fromkeys(("shell", "runcommand", "executecommand", "runshellcommand"), ("bash", "pwsh", "terminal_send")),
    **dict.fromkeys(("writefile", "writetofile", "createfile"), ("write",)),
    **dict.fromkeys(("editfile", "multiedit", "replacefilecontent"), ("edit",)),
    "sh": ("bash",),
    "powershell": ("pwsh",),
    "terminal": ("terminal_send",),
    "readfile": ("read",),
}
_LEADING_VARIABLE = re.compile(r"(?:\$\{?(?:env:)?(\w+)\}?|%([\w()]+)%)(?=[/\\]|$)", re.IGNORECASE)
_WORKSPACE_NAMES = ("pwd", "cd", "workspace", "workspacefolder")
_HOME_IN_A_COMMAND = re.compile(r"""(?i)(?<![^\s|!="'])(?:\$HOME|\$\{HOME\}|\$env:USERPROFILE|%USERPROFILE%)(?!\w)""")
_PROMPT = re.compile(r"^(?:\$|PS>|CMD>) +(?=\S)")
# Other ways to give the same command. They widen a rule, and never an exemption.
_EQUIVALENTS = (
    (r"(?<=\w):\*$", ""),  # how other agents' settings say "with any arguments"
    (r"(?<= )(--[\w-]+) ([^-!.\s|][^\s|]*)(?!\S)", r"\1=\2"),
    (r"^python3?(?!\S)", "python|python3|python3.*|py"),
    (r"^pip3?(?!\S)", "pip|pip3|pip3.*"),
    (r"^pip3?(?= )", "uv pip"),
    (r"^docker compose\b", "docker-compose"),
    (r"^docker-compose(?!\S)", "docker compose"),
    (r"^(?:[\w./-]*/)?([\w.-]+\.sh)(?!\S)", r"bash|sh|zsh|source|. \1|*/\1"),
)


def respelt_rule(rule: Rule) -> Rule:
    commands = dict.fromkeys(each for pattern in _commands(rule.commands) for each in _with_equivalents(pattern))
    return replace(rule, commands=tuple(commands), paths=_paths(rule.paths), tools=respelt_tools(rule.tools))


def respelt_exemption(exemption: Exemption) -> Exemption:
    commands, paths, workspaces = _commands(exemption.commands), _paths(exemption.paths), _paths(exemption.workspaces)
    return replace(exemption, commands=commands, paths=paths, workspaces=workspaces)


def tools_meant(written: str) -> list[str]:
    """The harness's tools that a name or a glob stands for."""
    if exact := [name for name in TOOLS if fnmatchcase(name, written)]:
        return exact
    glob = _bare(written)
    return [name for name in TOOLS if fnmatchcase(_bare(name), glob)] or list(_OTHER_NAMES.get(glob, ()))


def choices(written: str) -> list[str]:
    """The entries of `a|b` and of `{a,b}`."""
    return [each.strip() for choice in expand_braces(written) for each in choice.split("|") if each.strip()] or [
        written
    ]


def _bare(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def respelt_tools(written: Iterable[str]) -> tuple[str, ...]:
    """Return the names as written, since a plugin may use them, and the harness's tools that they mean."""
    names = [name for entry in written for name in choices(entry)]
    meant = [tool for name in names for tool in tools_meant(name) if not fnmatchcase(tool, name)]
    return tuple(dict.fromkeys(names + meant))


def respelt_command(pattern: str) -> str:
    return _HOME_IN_A_COMMAND.sub("~", _PROMPT.sub("", pattern))


def _commands(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(respelt_command, written))


def _with_equivalents(pattern: str) -> list[str]:
    patterns = [pattern]
    for written, meant in _EQUIVALENTS:
        patterns += [re.sub(written, meant, each) for each in patterns if re.search(written, each)]
    return patterns


def respelt_paths(written: str) -> Iterator[str]:
    for path in choices(written):
        if variable := _LEADING_VARIABLE.match(path):
            name = (variable[1] or variable[2]).lower()
            start = "." if name in _WORKSPACE_NAMES else WINDOWS_VALUES.get(name, "")
            path = start + path[variable.end() :] if start.startswith((".", "~", "C:")) else path
        path = re.sub(r"^～(?=[/\\]|$)", "~", path)
        yield re.sub(r"^~([A-Za-z_][\w-]*)(?=/)", r"~/../\1", path)


def _paths(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for entry in written for path in respelt_paths(entry)))
