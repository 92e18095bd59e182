"""Points the agent to the one skill that fits the user's request, by capability search."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from dshw.base.errors import problem
from dshw.capabilities.inventory import CapabilityAnswer, Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.search.dictionary import dictionary
from dshw.extension.hooks import AskBridge, HookResult, OfferedTool, PromptSent
from dshw.guard.decision_model.questions import Question, score
from dshw.guard.live.cache import get_or_create
from dshw.guard.live.recording import DecisionBuilder, DecisionWriter
from dshw.settings import Config

_SHORTEST_REQUEST_BYTES = 12
_SHORTLIST = 12
_WORKSPACES_KEPT = 4  # each holds a search index and an open database
_FITS, _LEAST_CONFIDENCE = 1.5, 0.5
_DESCRIPTION_CHARACTERS = 400
_PARENT_NOTE = "Your parent agent id is"  # the harness adds this to a subagent's task, and it would drown the task


class SkillRouter:
    def __init__(self, home: Path, config: Config, writer: DecisionWriter, warming: Executor) -> None:
        self._config, self._settings, self._decisions = config, config.guard.router, writer
        self._home = home
        self._inventory = lru_cache(_WORKSPACES_KEPT)(self._new_inventory)
        self._dictionary = warming.submit(dictionary)  # takes seconds the first time, which no prompt should wait for
        self._suggested: dict[str | None, list[str]] = {}

    async def route(self, prompt: PromptSent, ask_bridge: AskBridge) -> HookResult | None:
        builder = DecisionBuilder("router", prompt)
        request = prompt.prompt.partition(_PARENT_NOTE)[0].strip()
        if len(request.encode(errors="replace")) < _SHORTEST_REQUEST_BYTES:
            return None
        # Only the harness knows which skills this very agent may load.
        skills = msgspec.convert(await ask_bridge("skills", {}), tuple[OfferedTool, ...])
        if len(skills) < max(1, self._settings.min_skills):
            return None
        await asyncio.shield(asyncio.wrap_future(self._dictionary))
        found = await asyncio.to_thread(_search, self._inventory(prompt.workspace), request)
        if self._settings.ask_model:
            name, facts = await self._by_model(request, _shortlist(found, skills))
        else:
            name, facts = _sure_of(found, skills), {}
        suggested = get_or_create(self._suggested, prompt.session, list)
        if name is None or name in suggested:
            self._decisions.note(builder.decided("none", **facts))
            return None
        suggested[:] = [name]
        reason = problem("suggested", "The skill {name} seems to fit this request.", name=name)
        self._decisions.note(builder.decided("suggested", reason=reason, names=(name,), **facts))
        return HookResult(notices=(f"[dshw skill router] {reason.message} If so, load it with the skill tool first.",))

    def _new_inventory(self, workspace: str | None) -> Inventory:
        """Return an inventory without the machine's programs, whose scan would delay the first prompt."""
        places = ScanPlaces.around(self._home, Path(workspace) if workspace else None)
        return Inventory(places._replace(machine=False), self._config)

    async def _by_model(self, request: str, skills: Sequence[OfferedTool]) -> tuple[str | None, dict[str, Any]]:
        from dshw.guard.decision_model.decider import decider_for  # noqa: PLC0415 - httpx is slow to load

        decider = decider_for(self._config)
        questions = {f"skill_{number}": _question(skill) for number, skill in enumerate(skills)}
        batch = await decider.ask({"request": decider.redactor.cut(request)}, questions, self._settings.timeout_s)
        rated = [(answer, skill) for answer, skill in zip(batch.answers.values(), skills, strict=True) if answer]
        if not rated:
            return None, {"batch": batch}
        answer, skill = max(rated, key=lambda pair: pair[0].score)  # search settles a tie
        fits = answer.score >= _FITS and answer.confidence >= _LEAST_CONFIDENCE
        facts = {"batch": batch, "probability": answer.of("2"), "confidence": answer.confidence}
        return skill.name if fits else None, facts


def _search(inventory: Inventory, request: str) -> CapabilityAnswer:
    inventory.scan()
    return inventory.find(request, ["skill"], _SHORTLIST)


def _sure_of(found: CapabilityAnswer, skills: Sequence[OfferedTool]) -> str | None:
    if found.verdict != "confident" or found.ambiguous:
        return None
    return next((skill.name for skill in skills if skill.name == found.matches[0].entry.name), None)


def _shortlist(found: CapabilityAnswer, skills: Sequence[OfferedTool]) -> list[OfferedTool]:
    """Return the skills that search found, filled up with others, since a model can see fits that search misses."""
    places = {match.entry.name: place for place, match in enumerate(found.matches)}
    return sorted(skills, key=lambda skill: places.get(skill.name, _SHORTLIST))[:_SHORTLIST]


def _question(skill: OfferedTool) -> Question:
    about = skill.description[:_DESCRIPTION_CHARACTERS]
    return score(f"Does the skill {skill.name} fit the request? Its description: {about}", ["no", "partly", "exactly"])
