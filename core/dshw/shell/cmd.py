"""Reads a command line of Windows' cmd, for which there is no grammar."""

import re
from collections.abc import Iterator

from dshw.shell.command import ShellCommand
from dshw.shell.listings import narrowed
from dshw.shell.placeholders import UNKNOWN
from dshw.shell.scope import Scope
from dshw.shell.script import Script, file_input
from dshw.shell.words import LONGEST_PATH

_TOKEN = re.compile(
    r"""(?P<operator>&&|\|\||[&|()\n])
    | (?P<redirect>\d?>>?(?:&\d)?|<)
    | (?P<word>(?>(?:%[\w()]+%|"[^"\n]*+"?|\^.|[^\s&|()<>"^])+))""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(r"^[ \t@]*(?:rem\b|::).*", re.IGNORECASE | re.MULTILINE)
_VARIABLE = re.compile(r"%([A-Za-z_][\w()]*)(:[^%\s]*)?%|!(\w+)!|%%?(?:~[a-z]*)?([A-Za-z0-9])\b")
_QUOTING = re.compile(r'"([^"]*)"?|\^(.)', re.DOTALL)
_FORK_BOMB = re.compile(r"^@?%0 *\| *%0", re.MULTILINE)
_ATTACHED = re.compile(r"(cd|rd|rmdir|del|erase)([/\\].*|\.\.)", re.IGNORECASE)  # `rd/s`, `cd..`
_COMPARISONS = frozenset({"==", "equ", "neq", "lss", "leq", "gtr", "geq"})

Token = tuple[str, str]


def read_cmd(script: Script, text: str, scope: Scope, stdin: ShellCommand | None) -> ShellCommand | None:
    text = _COMMENT.sub("", text.replace("\r\n", "\n").replace("^\n", ""))
    script.forks_for_ever |= _FORK_BOMB.search(text) is not None
    tokens = ((match.lastgroup or "", match[0]) for match in _TOKEN.finditer(text + "\n"))
    last: ShellCommand | None = None
    words: list[str] = []
    targets: list[tuple[str, str]] = []
    groups: list[int] = []  # for each open bracket, how many commands came before it
    for kind, token in tokens:
        script.budget.spend(1)
        if kind == "redirect":
            if "&" not in token:
                targets.append((token, _expanded(next(tokens, ("", ""))[1], scope)))
        elif token == "(" and words and words[0].lower().lstrip("@") == "for" and words[-1].lower() == "in":
            _start_loop(words, tokens, scope)
            words = []
        elif kind == "word" or (token == "(" and _without_keywords(words[:12])) or (token == ")" and not groups):
            words.append(token)  # a bracket among a command's arguments is text
        else:
            last = _run(script, words, targets, scope, stdin) or last
            if token == "(":
                groups.append(len(script.commands))
            elif token == ")":
                last = script.printed_since(groups.pop(), last)
            words, targets, stdin = [], [], last if token == "|" else None
    return last


def _run(
    script: Script, written: list[str], targets: list[tuple[str, str]], scope: Scope, stdin: ShellCommand | None
) -> ShellCommand | None:
    words = [_expanded(word, scope) for word in _without_keywords(written)]
    if words and (attached := _ATTACHED.fullmatch(words[0])):
        words[:1] = attached.groups()
    if words and words[0].lower() == "set":
        name, _, value = " ".join(words[1:]).partition("=")
        scope.assign(name.rpartition(" ")[2], [UNKNOWN if name.startswith("/") else value])
    if len(words) == 1 and re.fullmatch(r"[A-Za-z]:", words[0]) and words[0].lower() != scope.cwd[:2]:
        scope.go_to(words[0])
    stdin = next((file_input(target, scope) for operator, target in targets if operator == "<"), stdin)
    command = script.run(words, scope, stdin)
    for operator, target in targets:
        if operator != "<":
            script.redirect(command, target, scope, append=">>" in operator)
    return command


def _without_keywords(words: list[str]) -> list[str]:
    """The command after `@`, `do`, `else`, `start` or the condition of an `if`."""
    at = 0
    while at < len(words):
        keyword = words[at].lower().lstrip("@")
        if keyword not in ("if", "do", "else", "start", ""):
            return [words[at].lstrip("@"), *words[at + 1 :]]
        at += 1
        if keyword == "start":
            while at < len(words) and (words[at].startswith("/") or words[at] == '""'):
                at += 1
        elif keyword == "if":
            while at < len(words) and words[at].lower() in ("/i", "not"):
                at += 1
            first, second = [*map(str.lower, words[at : at + 2]), "", ""][:2]
            at += 3 if second in _COMPARISONS else 1 if "==" in first else 2
    return []


def _start_loop(head: list[str], tokens: Iterator[Token], scope: Scope) -> None:
    """`for /d /r FOLDER %x in (ITEMS)`"""
    items = []
    for _, token in tokens:
        if token == ")":
            break
        items.append(_expanded(token, scope))
    options = [word.lower() for word in head[1:-2]]
    if "/f" in options:
        is_listing = items[:1] == ["'dir"] and any("*" in item or "_" in item for item in items)
        items = [narrowed(items[-1].rstrip("'"))] if is_listing else [UNKNOWN]
    elif "/r" in options and not options[-1].startswith("/"):
        items = [f"{_expanded(head[-3], scope)}/{item}" for item in items]
    scope.assign(head[-2].lstrip("%"), items)


def _expanded(word: str, scope: Scope) -> str:
    def value(match: re.Match[str]) -> str:
        return UNKNOWN if match[2] else scope.value(match[1] or match[3] or match[4])[0][:LONGEST_PATH]

    return _QUOTING.sub(lambda match: match[2] or match[1], _VARIABLE.sub(value, word))
