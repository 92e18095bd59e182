"""`skill eval`: how often a skill is chosen for the requests that it is for, and for those that it is not."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from dshw.base.errors import DshwError, UsageError
from dshw.base.text import one_line
from dshw.capabilities.entry import Capability
from dshw.capabilities.search.finder import Finder
from dshw.capabilities.skill_file import read_skill
from dshw.plugins.findings import CheckFinding, CheckReport, advice, error, note
from dshw.plugins.skill_rules import SEEN_CHARACTERS, SKILL_NAME, skill_files
from dshw.plugins.triggers import Query, read_queries
from dshw.settings import Config, JudgeModel

Catalog = dict[str, str]  # each skill's description as the model sees it, by name
Choices = list[bool | None]  # whether each request led to the skill; None if there is no telling

_MAX_QUERIES = 200
_ANSWER = re.compile(r"<skills>([^<]*)</skills>")
_PROMPT = """\
You are a coding agent. Before you start on a request you may load skills, of which you know only these summaries:

{catalog}

<request>
{request}
</request>

Do not carry the request out. Name each skill that clearly suits it, as <skills>one, another</skills>, \
or end with <skills>none</skills>."""


class SplitScore(Struct, frozen=True):
    """The score of one split. A query with no answer counts only in `unanswered`."""

    positives: int
    triggered: int
    negatives: int
    false_triggers: int
    unanswered: int
    accuracy: float | None


def one_skill(path: Path) -> Path:
    found = skill_files(path)
    if len(found) > 1:
        raise UsageError(
            "many_skills", "{path} holds {count} skills. Name one of them.", path=str(path), count=len(found)
        )
    return Path(os.path.abspath(found[0]))  # noqa: PTH100 (its queries lie beside it, even if it is a link)


def neighbours(skill: Path) -> list[Path]:
    return sorted(skill.parent.parent.glob(f"*/{SKILL_NAME}"))


def configured_model(config: Config) -> JudgeModel | None:
    """Return the main judge, or else the local model."""
    usable = [each for each in config.judge.models if each.via != "session"]
    return usable[0] if usable else JudgeModel(via="local") if config.kobold.configured else None


async def evaluate(path: Path, rivals: Iterable[Path], config: Config, model: JudgeModel | None) -> CheckReport:
    """Measure the skill at `path`, in competition with `rivals` and with dshw's own skills."""
    skill, queries = read_skill(path), read_queries(path.parent)
    if skill.fault or not skill.model_may_call:
        why = skill.fault or "disable-model-invocation"
        raise DshwError("never_offered", "The harness never offers this skill to the model: {why}", why=why)
    asked = [query for split in queries.splits.values() for query in split]
    if not 0 < len(asked) <= _MAX_QUERIES:
        said = "There are {count} queries, and there must be 1 to {most}."
        raise DshwError("query_count", said, count=len(asked), most=_MAX_QUERIES)
    name, requests = skill.text("name"), [each.query for each in asked]
    ours = [Path(str(folder), SKILL_NAME) for folder in files("dshw_skills").iterdir()]
    catalog = _catalog([*ours, *rivals, path])
    if model:
        asker, choices = await _ask(model, config, catalog, name, requests)
        findings = [
            note("model", "Asked {model}, with {count} skills to choose from.", model=asker, count=len(catalog))
        ]
    else:
        asker, choices = None, await asyncio.to_thread(_search, catalog, name, requests)
        findings = [advice("proxy", "No model was asked. Capability search stood in for one, and is only a proxy.")]
    scores, cut = {}, len(queries.train_queries)
    for (split, own), chosen in zip(queries.splits.items(), (choices[:cut], choices[cut:]), strict=True):
        scores[split] = _score(own, chosen)
        findings += _summary(split, own, chosen, scores[split])
    return CheckReport(findings, {"skill": name, "proxy": model is None, "model": asker, **to_builtins(scores)})


def _catalog(paths: Iterable[Path]) -> Catalog:
    catalog = {}
    for path in paths:
        with suppress(DshwError):
            if not (skill := read_skill(path)).fault and skill.model_may_call:
                catalog[skill.text("name")] = " ".join(skill.text("description").split())[:SEEN_CHARACTERS]
    return dict(sorted(catalog.items()))


async def _ask(
    model: JudgeModel, config: Config, catalog: Catalog, name: str, requests: Sequence[str]
) -> tuple[str, Choices]:
    from dshw.judge.judges import open_judges  # noqa: PLC0415 - it loads httpx

    listing = "\n".join(f"- {skill}: {description}" for skill, description in catalog.items())
    turns = asyncio.Semaphore(config.judge.concurrency)
    async with open_judges(replace(config, judge=replace(config.judge, models=(model,)))) as (judge,):

        async def choose(request: str) -> bool | None:
            async with turns:
                reply = await judge.ask(judge.chat(_PROMPT.format(catalog=listing, request=request)))
            answers = _ANSWER.findall(reply.text)
            return name in re.findall(r"[a-z0-9-]+", answers[-1].lower()) if answers else None

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(choose(request)) for request in requests]
        except* DshwError as failures:
            raise failures.exceptions[0] from None
    return judge.name, [task.result() for task in tasks]


def _search(catalog: Catalog, name: str, requests: Sequence[str]) -> Choices:
    """Choose by capability search. A skill is chosen if it comes first and the search calls that a match."""
    finder = Finder(
        [Capability(type="skill", name=skill, description=text, source=skill) for skill, text in catalog.items()]
    )
    rankings = map(finder.rank, requests)
    return [ranking.verdict != "missing" and ranking.matches[0].entry.name == name for ranking in rankings]


def _score(queries: Sequence[Query], choices: Choices) -> SplitScore:
    pairs = [
        (query.should_trigger, chosen) for query, chosen in zip(queries, choices, strict=True) if chosen is not None
    ]
    positives, negatives = ([chosen for should, chosen in pairs if should is side] for side in (True, False))
    accuracy = round(sum(should == chosen for should, chosen in pairs) / len(pairs), 3) if pairs else None
    return SplitScore(
        len(positives), sum(positives), len(negatives), sum(negatives), len(queries) - len(pairs), accuracy
    )


def _summary(split: str, queries: Sequence[Query], choices: Choices, score: SplitScore) -> Iterator[CheckFinding]:
    """Summarize a split. Only training queries are named, so that nobody tunes a description to the others."""
    yield note(
        "score",
        "{split}: chosen for {triggered} of {positives} right requests, and for {wrong} of {negatives} wrong ones.",
        split=split,
        triggered=score.triggered,
        positives=score.positives,
        wrong=score.false_triggers,
        negatives=score.negatives,
    )
    for query, chosen in zip(queries, choices, strict=True) if split == "train" else ():
        if chosen is not None and chosen != query.should_trigger:
            said = "Wrongly chosen for: {query}" if chosen else "Not chosen for: {query}"
            yield advice("false_trigger" if chosen else "missed", said, query=one_line(query.query))
    if score.unanswered:
        said = "{split}: {count} answers named no skills in the form asked for, and are left out."
        yield error("unanswered", said, split=split, count=score.unanswered)
