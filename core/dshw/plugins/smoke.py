"""Loads a plugin in the real harness, and takes it through the steps of its debug manifest."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from dshw.base.jsonfile import read_json, shaped
from dshw.base.text import one_line
from dshw.cordis.profiles import STOCK, Profile, write_profile
from dshw.launcher.temporary_home import TemporaryHome, temporary_home
from dshw.plugins.findings import CheckFinding, advice, error, note, passed
from dshw.plugins.package import Package
from dshw.plugins.probe import ProbeResult, StepResult, run_probe, thrown_at
from dshw.plugins.recordings import keep_sessions
from dshw.plugins.stock import FORMER_TOOLS, STOCK_TOOLS, WEB_SERVICES
from dshw.settings.plugins import Plugins
from dshw.settings.section import SettingError

DEBUG_NAME = "dshw.debug.json"
_REFUSALS = (401, 403)


class SmokeStep(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """One of: the model calls a tool, a provider is asked something, or a page is fetched."""

    call: str | None = None
    arguments: dict[str, Any] = {}
    ask: str | None = None
    provider: str = "dshw-scripted"
    model: str = "dshw-scripted"
    get: Annotated[str, Meta(pattern="^/")] | None = None
    signed_in: bool = True
    fails: bool = False
    expect: str = ""  # text that the result must hold

    def __post_init__(self) -> None:
        if sum(map(bool, (self.call, self.ask, self.get))) != 1:
            raise SettingError("bad_shape", "a step has exactly one of call, ask and get")

    @property
    def label(self) -> str:
        if self.get:
            return f"GET {self.get}"
        return f"call {self.call}" if self.call else f"ask {self.provider}/{self.model}"


class DebugManifest(Struct, frozen=True, forbid_unknown_fields=True):
    version: Annotated[int, Meta(ge=1, le=1)] = 1
    template: str = ""
    smoke: tuple[SmokeStep, ...] = ()


def read_steps(package: Package) -> tuple[SmokeStep, ...]:
    path = package.own(package.folder / DEBUG_NAME)
    return shaped(read_json(path), DebugManifest, path).smoke if path.exists() else ()


Verdict = Callable[[SmokeStep, StepResult], CheckFinding]


class PlayedSteps(NamedTuple):
    """What came of playing some steps."""

    steps: Sequence[SmokeStep]
    seen: ProbeResult
    kept: list[Path]  # a bundle of each step's session, if they were asked for

    def findings(self, verdict: Verdict) -> list[CheckFinding]:
        """Return how loading went, then each step's verdict, each with what the plugin printed meanwhile."""
        seen, failures = self.seen, list(self.seen.findings())
        printed = chain(seen.printed, repeat(""))
        if seen.active is None or any(each.problem.code not in ("load_hangs", "load_crashes") for each in failures):
            first, *others = failures  # the steps of a plugin that did not load say nothing more
            console = next(printed).removesuffix(f"[error] {first.evidence.stack}")  # which the harness logs too
            return [first.showing(console=console.rstrip("\n")), *others]
        loads = passed("loads", "It loads in the real harness.")
        verdicts = [_with_evidence(verdict, *each) for each in zip(self.steps, seen.outcomes, strict=False)]
        if len(verdicts) < len(self.steps):
            verdicts.append(error("step_failed", "{step}: it never ended.", step=self.steps[len(verdicts)].label))
        return [*(each.showing(console=next(printed)) for each in (loads, *verdicts)), *failures]

    def notes_of_kept(self) -> list[CheckFinding]:
        return [note("kept", "The session is kept. Open it with: dshw {path}", path=str(path)) for path in self.kept]


async def smoke_test(package: Package, settings: Plugins, keep: Path | None = None) -> list[CheckFinding]:
    """Run the plugin's smoke steps, and so its code. With no steps, it must still load and let a turn end."""
    steps = read_steps(package)
    played = await play(package, steps or [SmokeStep(ask="Hello.")], settings, keep)
    findings = played.findings(partial(_verdict, is_own=bool(steps)))
    has_loaded = findings[0].problem.code == "loads"
    return [*findings, *(_uncalled(played.seen, steps) if has_loaded else ()), *played.notes_of_kept()]


async def play(
    package: Package, steps: Sequence[SmokeStep], settings: Plugins, keep: Path | None = None
) -> PlayedSteps:
    """Play the steps in the app that they and the plugin need. Their sessions are kept in the folder `keep`."""
    for app in ("web",) if any(step.get for step in steps) else ("sdk", "web"):
        with temporary_home() as home:
            seen = await start_with(package, steps, settings, app, home)
            if app == "web" or not any(WEB_SERVICES.intersection(row.waits_for) for row in seen.failures):
                sessions = {id: step.label for step, id in zip(steps, seen.sessions, strict=False) if id}
                outputs = {id: each.output for id, each in zip(seen.sessions, seen.outcomes, strict=False) if id}
                keeping = partial(keep_sessions, home.path, sessions, outputs)
                kept = await asyncio.to_thread(keeping, keep) if keep and sessions else []
                break
    return PlayedSteps(steps, seen, kept)


async def start_with(
    package: Package, steps: Sequence[SmokeStep], settings: Plugins, app: str, home: TemporaryHome
) -> ProbeResult:
    profile = Profile("smoke", (*STOCK[app], package.name), {package.name: f"link:{package.folder}"})
    folder = home.path / "profiles" / profile.name
    folder.mkdir(parents=True)
    write_profile(folder, profile, {package.name: package.folder})
    return await run_probe(settings, home, profile, home.bare_environment(), msgspec.to_builtins(steps), package.folder)


def own_tools(seen: ProbeResult) -> list[str]:
    return [name for name in seen.tools if name not in STOCK_TOOLS | FORMER_TOOLS]


def _with_evidence(verdict: Verdict, step: SmokeStep, outcome: StepResult) -> CheckFinding:
    finding = verdict(step, outcome)
    if finding.severity == "error":
        return thrown_at(finding.showing(result=outcome.text), outcome.stacks)
    return finding if step.get else finding.showing(result=outcome.text)


def _verdict(step: SmokeStep, outcome: StepResult, is_own: bool) -> CheckFinding:
    said = one_line(f"{outcome.status or ''} {outcome.text}", 300)
    if not is_own:
        if outcome.failed:
            return error("turn_failed", "A plain turn fails with the plugin loaded: {said}", said=said)
        return passed("turn", "A turn ends well with it loaded.")
    facts = {"step": step.label, "said": said}
    if step.fails and not step.signed_in:  # where a 404 or a crash is no refusal
        if outcome.status in _REFUSALS:
            return passed("step", "{step} is refused when not signed in.", step=step.label)
        return error("step_failed", "{step} should be refused when not signed in, but gave: {said}", **facts)
    if outcome.failed and not step.fails:
        return error("step_failed", "{step} failed: {said}", **facts)
    if step.fails and not outcome.failed:
        return error("step_failed", "{step} should fail, but gave: {said}", **facts)
    if step.expect not in outcome.text:
        return error("step_failed", "{step} should give {expect!r}, but gave: {said}", expect=step.expect, **facts)
    template = "{step} fails as it should: {said}" if step.fails else "{step} gives: {said}"
    return passed("step", template, step=step.label, said=one_line(step.expect or said, 80))


def _uncalled(result: ProbeResult, steps: Sequence[SmokeStep]) -> Iterator[CheckFinding]:
    """Advise on tools that no step calls. dshw never invents arguments, since a tool may do anything with them."""
    called = {step.call for step in steps if not step.fails}
    if names := [name for name in own_tools(result) if name not in called]:
        yield advice(
            "not_called",
            "The harness checks a tool's output only when it is called. Add a step for: {names}.",
            at=DEBUG_NAME,
            names=", ".join(names),
        )
