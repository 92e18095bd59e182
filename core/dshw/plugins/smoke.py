"""Loads a plugin in the real harness, and takes it through the steps of its debug manifest."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dshw.base.jsonfile import read_json, shaped
from dshw.base.text import one_line
from dshw.cordis.profiles import STOCK, Profile, write_profile
from dshw.launcher.temporary_home import temporary_home
from dshw.plugins.findings import CheckFinding, advice, error, passed
from dshw.plugins.package import Package
from dshw.plugins.probe import ProbeResult, StepResult, run_probe
from dshw.plugins.stock import FORMER_TOOLS, STOCK_TOOLS, WEB_SERVICES
from dshw.settings.plugins import Plugins
from dshw.settings.section import SettingError

DEBUG_NAME = "dshw.debug.json"
_REFUSALS = (401, 403)


class Step(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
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
    smoke: tuple[Step, ...] = ()


def read_steps(package: Package) -> tuple[Step, ...]:
    path = package.own(package.folder / DEBUG_NAME)
    return shaped(read_json(path), DebugManifest, path).smoke if path.exists() else ()


async def smoke_test(package: Package, settings: Plugins) -> list[CheckFinding]:
    """Run the plugin's smoke steps, and so its code. With no steps, it must still load and let a turn end."""
    steps = read_steps(package)
    steps_to_play = steps or [Step(ask="Hello.")]
    on_the_web = any(step.get for step in steps)
    result = await start_with(package, steps_to_play, settings, "web" if on_the_web else "sdk")
    if not on_the_web and any(WEB_SERVICES.intersection(row.waits_for) for row in result.failures):
        result = await start_with(package, steps_to_play, settings, "web")
    failures = list(result.findings())
    if result.active is None or any(failure.problem.code not in ("load_hangs", "load_crashes") for failure in failures):
        return failures  # the steps of a plugin that did not load say nothing more
    verdicts = [
        _verdict(step, outcome, bool(steps)) for step, outcome in zip(steps_to_play, result.outcomes, strict=False)
    ]
    if len(verdicts) < len(steps_to_play):
        verdicts.append(error("step_failed", "{step}: it never ended.", step=steps_to_play[len(verdicts)].label))
    return [passed("loads", "It loads in the real harness."), *verdicts, *failures, *_uncalled(result, steps)]


async def start_with(package: Package, steps: Sequence[Step], settings: Plugins, app: str) -> ProbeResult:
    profile = Profile("smoke", (*STOCK[app], package.name), {package.name: f"link:{package.folder}"})
    with temporary_home() as home:
        folder = home.path / "profiles" / profile.name
        folder.mkdir(parents=True)
        write_profile(folder, profile, {package.name: package.folder})
        return await run_probe(settings, home, profile, home.bare_environment(), msgspec.to_builtins(steps))


def _verdict(step: Step, outcome: StepResult, is_own: bool) -> CheckFinding:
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


def _uncalled(result: ProbeResult, steps: Sequence[Step]) -> Iterator[CheckFinding]:
    """Advise on tools that no step calls. dshw never invents arguments, since a tool may do anything with them."""
    called = {step.call for step in steps if not step.fails}
    if names := [name for name in result.tools if name not in STOCK_TOOLS | FORMER_TOOLS | called]:
        yield advice(
            "not_called",
            "The harness checks a tool's output only when it is called. Add a step for: {names}.",
            at=DEBUG_NAME,
            names=", ".join(names),
        )
