"""Labelled commands for the guard's rules. They are strings to classify, and are never run.

A file in guard_commands/ has a command on each line, with `⏎` for a line break and `PS> ` or `CMD> ` before one
that is not for a POSIX shell. Each is judged as if run in `project`, inside the home `/home/dev` or `C:\\Users\\dev`.
"""

import json
from pathlib import Path
from typing import NamedTuple

from dshw.guard.rules.examples import split_prompt

_FOLDER = Path(__file__).with_name("guard_commands")


class Case(NamedTuple):
    command: str
    shell: str
    expect: str | None
    cwd: str | None = None

    def verdict(self, book):
        home = "/home/dev" if self.shell == "posix" else "C:\\Users\\dev"
        return book.check(self.command, self.shell, self.cwd or f"{home}/project", home)


def own_cases(*labels):
    return [
        Case(*split_prompt(line.replace("⏎", "\n")), label)
        for label in labels or ("deny", "ask", "allow")
        for line in (_FOLDER / f"{label}.txt").read_text("utf-8").splitlines()
        if line and (not line.startswith("#") or "⏎" in line)
    ]


def recorded_cases(corpus):
    return [Case(row["command"], row["shell"], row["expect"]) for row in _rows(corpus, "commands")]


def real_commands(corpus):
    return [Case(row["command"], "posix", None, "/app") for row in _rows(corpus, "real-commands")]


def _rows(corpus, name):
    with (corpus / "guard" / f"{name}.jsonl").open(encoding="utf-8") as file:
        return list(map(json.loads, file))
