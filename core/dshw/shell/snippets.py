"""Finds the calls that delete a named folder, or run a literal command or SQL, in code that has no syntax tree.

That is Perl, Ruby and PHP, and Python or JavaScript that does not parse, such as that of a newer Python than ours.
"""

import re
from typing import TYPE_CHECKING

from dshw.base.lazy_pattern import lazy_pattern
from dshw.shell import outputs
from dshw.shell.scope import Scope

if TYPE_CHECKING:
    from dshw.shell.script import Script

SQL = "sql"  # the program of a command that stands for a statement given to a database's driver
_STRING = r"""(?:"(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)')"""
_HOME = r"""(?:pathlib\.)?Path\.home\(\)|(?:os|require\(['"](?:node:)?os['"]\))\.homedir\(\)
    |process\.env\.HOME|Dir\.home|os\.environ\[['"]HOME['"]\]|\$ENV\{HOME\}"""
_SCRATCH_DATABASE = re.compile(r":memory:|/tmp/|tempfile|connect\(\)")
_WORTH_A_LOOK = re.compile(r"rmtree|rm_rf|remove_tree|rm(?:dir)?Sync|system|exec|subprocess|popen|fork")
# Strings and comments are matched too, so that a call which is only mentioned in one is passed over.
_CALLS = lazy_pattern(
    rf"""
    \b(?:rmtree|rm_rf|remove_tree|rm(?:dir)?Sync)\(\s*(?:
        (?P<home>{_HOME}) | (?:os\.path\.)?expanduser\((?P<expanded>{_STRING})\) | r?(?P<path>{_STRING})
        | (?P<variable>\$?\w+)
    )\s*[,)]
    | \b(?:system|execSync|popen|subprocess\.\w+)\(\s*(?:
        (?P<line>{_STRING})\s*[,)] | \[(?P<words>(?>(?:\s*{_STRING}\s*,?)+))\]
    )
    | \.exec(?:ute|utescript)?\(\s*(?:text\()?(?P<sql>{_STRING})\s*[,)]
    | (?P<setting>(?P<name>\$?\b\w+)\s*=\s*(?P<value>{_HOME}|{_STRING}))
    | (?P<bomb>\bfork(?:\(\))?\s+while\s+(?:fork|1|true)\b | \bloop\s*\{{\s*fork\s*\}}
        | \bwhile\s*\(?(?:True|1)\)?\s*[:{{]\s*(?:os\.)?fork\b)
    | \"\"\".*?(?:\"\"\"|\Z) | '''.*?(?:'''|\Z) | `[^`]*+` | {_STRING} | (?:\#|//\s)[^\n]*
    """,
    re.VERBOSE | re.DOTALL,
)


def read_snippet(script: "Script", code: str, scope: Scope) -> None:
    """Add what those calls amount to. A variable is followed only if it is set to a literal."""
    if not _WORTH_A_LOOK.search(code):
        return
    script.budget.spend_on([code])
    scope = scope.child("posix")
    has_real_data = not _SCRATCH_DATABASE.search(code)
    known: dict[str, str] = {}
    for call in _CALLS.finditer(code):
        match call.lastgroup:
            case "home":
                script.run(["rm", "-r", scope.home], scope)
            case "expanded":
                script.run(["rm", "-r", "--", scope.with_home(_value(call["expanded"]))], scope)
            case "path":
                script.run(["rm", "-r", "--", _value(call["path"])], scope)
            case "setting":
                known[call["name"]] = _value(call["value"]) if call["value"][0] in "'\"" else scope.home
            case "variable" if call["variable"] in known:
                script.run(["rm", "-r", "--", known[call["variable"]]], scope)
            case "line":
                script.read(outputs.unescape(call["line"][1:-1]), scope.child())
            case "words":
                script.run([_value(word) for word in re.findall(_STRING, call["words"])], scope.child())
            case "sql" if has_real_data:
                script.run([SQL, _value(call["sql"])], scope)
            case "bomb":
                script.forks_for_ever = True


def _value(literal: str) -> str:
    return re.sub(r"""\\(['"\\])""", r"\1", literal[1:-1])
