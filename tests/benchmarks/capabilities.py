"""Capability search: how well it ranks the shared corpus's queries, and what a query and a rescan take."""

import json
import random
import sqlite3
import statistics
import tempfile
import time
from math import log2
from pathlib import Path
from unittest import mock

from dshw.base.programs import find_program
from dshw.capabilities.entry import Capability
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.search.finder import Finder
from dshw.capabilities.search.words import FILLER, tokens
from tests.benchmarks.measure import Result, medians, ratio
from tests.conftest import CORPUS
from tests.support.capabilities import EMBEDDING_MODEL, inventory, skill

DATA = CORPUS / "capabilities"
ENTRIES = 5000
LANGUAGES = ("English", "Chinese")
REQUIRED = {"words": (0.62, 0.80, 0.52), "semantic": (0.76, 0.90, 0.63)}


def labelled(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def toole_entries():
    tools = json.loads((DATA / "toole" / "tools.json").read_text("utf-8"))
    return [Capability(type="skill", name=name, description=about) for name, about in tools.items()]


def judged(finder, cases):
    """For each case its verdict, and the place of the first right answer, or None."""
    for case in cases:
        ranking = finder.rank(case["query"])
        places = (place for place, match in enumerate(ranking.matches, 1) if match.entry.name in case["expect"])
        yield ranking.verdict, next(places, None)


def share_within(outcomes, top):
    return statistics.mean(place is not None and place <= top for _, place in outcomes)


def ndcg(outcomes):
    return statistics.mean(1 / log2(place + 1) if place else 0 for _, place in outcomes)


def quality(mode, vectors):
    top_1, top_3, least_ndcg = REQUIRED[mode]
    finder = Finder(inventory(DATA / "home", agents_home=DATA / "agents-home").entries, vectors)
    cases = labelled("queries.jsonl")
    answerable = list(judged(finder, [case for case in cases if case["expect"]]))
    missing = [verdict for verdict, _ in judged(finder, [case for case in cases if not case["expect"]])]
    sure = [outcome for outcome in answerable if outcome[0] == "confident"]
    yield Result(f"{mode}: corpus home, top 1", share_within(answerable, 1), "share", top_1, at_least=True)
    yield Result(f"{mode}: corpus home, top 3", share_within(answerable, 3), "share", top_3, at_least=True)
    detail = (
        f"{len(sure)} of {len(answerable)} are confident, {[each[0] for each in answerable].count('missing')} missing"
    )
    yield Result(f"{mode}: top 1 when confident", share_within(sure, 1), "share", None, detail)
    detail = f"of {len(missing)}; {missing.count('missing')} are called missing"
    yield Result(f"{mode}: missing queries called confident", missing.count("confident"), "queries", 1, detail)
    score = ndcg(judged(Finder(toole_entries(), vectors), labelled("toole/validation.jsonl")))
    yield Result(f"{mode}: ToolE validation", score, "nDCG@5", least_ndcg, f"{score:.3f}", at_least=True)


def everyday_jobs(language):
    lines = Path(__file__).with_name("everyday_jobs.txt").read_text("utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if not line.startswith("#")]
    return [{"query": row[LANGUAGES.index(language)], "expect": set(row[2].split()) - {"-"}} for row in rows]


def everyday_quality(finder):
    """A job whose programs this machine lacks is left out."""
    sure = []
    for language in LANGUAGES:
        cases = [
            case for case in everyday_jobs(language) if not case["expect"] or any(map(find_program, case["expect"]))
        ]
        outcomes = list(judged(finder, cases))
        sure += [outcome for outcome in outcomes if outcome[0] == "confident"]
        possible = [outcome for outcome, case in zip(outcomes, cases, strict=True) if case["expect"]]
        for top, least in ((1, 0.70), (3, 0.87)):
            name = f"everyday jobs, {language}: top {top}"
            yield Result(name, share_within(possible, top), "share", least, f"of {len(possible)}", at_least=True)
    wrong = sum(place != 1 for _, place in sure)
    detail = f"{wrong} of {len(sure)}"
    yield Result("everyday jobs: confident and wrong", wrong / max(1, len(sure)), "share", 0.05, detail)


def this_machine():
    """Its programs, and the harness's own tools."""
    return inventory(CORPUS / "homes" / "current", machine=True).entries


def many_descriptions():
    """Each is the halves of two real ones, so that words are as common as they really are."""
    real = [each.description for each in (*toole_entries(), *inventory(DATA / "home").entries)]
    pairs = (random.Random(number).sample(real, 2) for number in range(ENTRIES))
    return [f"{first[: len(first) // 2]} {second[len(second) // 2 :]}" for first, second in pairs]


def timed(work):
    def job():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return job


def query_speed(home):
    ours = inventory(home)
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE entries USING fts5(name, description, tokenize=porter)")
    db.executemany("INSERT INTO entries VALUES (?, ?)", [(each.name, each.description) for each in ours.entries])
    start = time.perf_counter()
    ours.find("the first query builds the index")
    yield Result(f"indexing {ENTRIES} entries", time.perf_counter() - start, "s")
    (later := inventory(home)).scan()
    yield Result("  the first query of a later run", timed(lambda: later.find("the index is cached"))(), "s")

    def plain(query):
        words = " OR ".join(f'"{word}"' for word in tokens(query) if word not in FILLER) or "x"
        return db.execute("SELECT name FROM entries WHERE entries MATCH ? ORDER BY rank LIMIT 5", (words,)).fetchall()

    for name, cases in {"ToolE": labelled("toole/queries.jsonl")[:200], "corpus": labelled("queries.jsonl")}.items():
        queries = [case["query"] for case in cases]
        jobs = (timed(lambda ask=ask, queries=queries: list(map(ask, queries))) for ask in (ours.find, plain))
        seconds, floor = (total / len(queries) for total in medians(*jobs))
        yield ratio(f"a {name} query over {ENTRIES} entries", seconds, floor, "× FTS5", 10)


def rescan_speed(label, home, scratch, **places):
    """Each scan starts from the store, as a command's does."""

    def first():
        with mock.patch.dict("os.environ", DSHW_DIR=tempfile.mkdtemp(dir=scratch)):
            return again()

    again = timed(lambda: inventory(home, **places).scan())
    again()
    return ratio(f"rescan of {label}", *medians(again, first, rounds=3), "× first scan", 0.2)


def run(folder):
    if not DATA.is_dir():
        print("capabilities: skipped, since it needs the corpus in ../shared")
        return
    yield from quality("words", None)
    yield from everyday_quality(Finder(this_machine()))
    if EMBEDDING_MODEL.is_dir():
        from dshw.capabilities.search.vectors import Vectors

        yield from quality("semantic", Vectors(EMBEDDING_MODEL))
    else:
        print("capabilities: run .ci/install-embedding to measure the semantic extra too")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        for number, description in enumerate(many_descriptions()):
            skill(home / "skills", f"skill-{number}", description)
        yield from query_speed(home)
        yield rescan_speed(f"{ENTRIES} skills", home, scratch)
        places = ScanPlaces.around(DATA / "home", None)._asdict()
        yield rescan_speed("the corpus home and this machine", places.pop("home"), scratch, **places)
