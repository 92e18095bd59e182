"""PowerShell's aliases, and the .NET methods that do what a cmdlet does."""

from collections.abc import Callable

from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope

_CMDLETS = {
    "remove-item": "rm ri del erase rd rmdir",
    "get-childitem": "ls dir gci",
    "get-item": "gi",
    "get-content": "cat gc type",
    "clear-content": "clc",
    "move-item": "mv mi move",
    "set-location": "sl",
    "get-location": "gl",
    "invoke-webrequest": "iwr",
    "invoke-restmethod": "irm",
    "invoke-expression": "iex",
    "foreach-object": "% foreach",
    "where-object": "? where",
    "select-object": "select",
    "write-output": "echo write",
    "start-process": "start saps",
}
_ALIASES = {alias: name for name, aliases in _CMDLETS.items() for alias in [name, *aliases.split()]}
_WEB_PARAMETERS = frozenset({"-uri", "-infile", "-outfile", "-body", "-method", "-usebasicparsing"})


def cmdlet(name: str, arguments: list[str]) -> str:
    if name.lower() in ("curl", "wget") and _WEB_PARAMETERS.intersection(map(str.lower, arguments)):
        return "invoke-webrequest"  # as in Windows PowerShell 5
    return _ALIASES.get(name.lower(), name)


def aliases_of(name: str) -> list[str]:
    return _CMDLETS.get(name, "").split()


def _delete(subject: list[str], arguments: list[str], _: Scope) -> list[str]:
    if subject == [UNKNOWN] and not arguments:  # many things besides files have this method
        return []
    return ["remove-item", *(subject or arguments[:1]), *(["-Recurse"] if arguments[-1:] == ["true"] else [])]


def _special_folder(_: list[str], arguments: list[str], scope: Scope) -> list[str]:
    return ["write-output", scope.home if [name.lower() for name in arguments] == ["userprofile"] else UNKNOWN]


# Each gives the command that a call amounts to, from the object that it is called on and its arguments.
METHODS: dict[str, Callable[[list[str], list[str], Scope], list[str]]] = {
    "delete": _delete,
    "getfolderpath": _special_folder,
    "gettemppath": lambda _, __, scope: ["write-output", scope.value("temp")[0] + "/"],
    "combine": lambda _, arguments, __: ["join-path", *arguments],
    **dict.fromkeys(("newguid", "getrandomfilename"), lambda _, __, ___: ["new-guid"]),
    "downloadstring": lambda _, arguments, __: ["invoke-webrequest", *arguments],
    "downloadfile": lambda _, arguments, __: ["invoke-webrequest", *arguments[:1], "-OutFile", *arguments[1:]],
    "uploadfile": lambda _, arguments, __: ["invoke-webrequest", *arguments[:1], "-InFile", *arguments[-1:]],
    "uploadstring": lambda _, arguments, __: ["invoke-webrequest", *arguments[:1], "-Body", *arguments[-1:]],
    "readalltext": lambda _, arguments, __: ["get-content", *arguments[:1]],
    "readallbytes": lambda _, arguments, __: ["get-content", *arguments[:1]],
    "create": lambda subject, arguments, _: ["write-output"] if subject else ["invoke-expression", *arguments],
}
