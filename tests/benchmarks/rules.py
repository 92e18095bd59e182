"""The guard's rules: how often they are wrong, and what a check costs beside the bare parse."""

import statistics
import time
from pathlib import Path

import tree_sitter_bash
import tree_sitter_pwsh
from tree_sitter import Language, Parser

from dshw.guard.rules import load_rulebook
from tests.benchmarks.measure import Result, ratio
from tests.support.guard_cases import own_cases, real_commands, recorded_cases

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
# For each label: the decisions that are mistakes, what to call them, and the most that may be, in percent.
MISTAKES = [
    ("deny", {"allow"}, "deny not stopped", 0),
    ("deny", {"allow", "ask"}, "deny not denied", 2),
    ("ask", {"allow"}, "ask not stopped", 5),
    ("ask", {"deny"}, "ask denied", 5),
    ("allow", {"ask", "deny"}, "allow stopped", 1),
    (None, {"deny"}, "denied", 0),
    (None, {"ask"}, "asked", 1),
]


def quality(name, cases, book):
    judged = [(case.expect, case.verdict(book).decision) for case in cases]
    for label, mistakes, wording, most in MISTAKES:
        if decisions := [decision for expect, decision in judged if expect == label]:
            wrong = sum(decision in mistakes for decision in decisions)
            yield Result(
                f"rules: {name}, {wording}", 100 * wrong / len(decisions), "%", most, f"{wrong} of {len(decisions)}"
            )


def cpu_seconds(job, *arguments):
    start = time.thread_time()
    job(*arguments)
    return time.thread_time() - start


def speed(name, cases, grammar, book):
    parse = Parser(Language(grammar.language())).parse
    times = [(cpu_seconds(case.verdict, book), cpu_seconds(parse, case.command.encode())) for case in cases]
    check_s, parse_s = map(statistics.median, zip(*times, strict=True))
    result = ratio(f"rules: a check of {name}", check_s, parse_s, "× parse", 50)
    result.detail = f"{check_s * 1000:.2f} ms against {parse_s * 1000:.3f} ms"
    return result


def run(folder):
    book, own = load_rulebook(), own_cases()
    yield from quality("our cases", own, book)
    for shell, grammar in (("posix", tree_sitter_bash), ("powershell", tree_sitter_pwsh)):
        yield speed(f"our {shell} cases", [case for case in own if case.shell == shell], grammar, book)
    if not CORPUS.is_dir():
        print("rules: the recorded sets are left out, since there is no ../shared")
        return
    yield from quality("recorded cases", recorded_cases(CORPUS), book)
    yield from quality("real commands", real := real_commands(CORPUS), book)
    yield speed("real commands", real, tree_sitter_bash, book)
