"""Runs the probes side by side, so that one which fails or is slow stops no other."""

import os
import threading
import time
from collections.abc import Mapping
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem, problem, reason
from dshw.capabilities.entry import Capability, ServerTool
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.probes import (
    environment,
    hardware,
    home_files,
    offered,
    powershell,
    programs,
    servers,
    skills,
    software,
)
from dshw.capabilities.probes.descriptions import LONGEST_DESCRIPTION
from dshw.capabilities.probes.probe import Probe, Source, digest, stamp
from dshw.redaction import Redactor
from dshw.settings import Config

PATIENCE_S = 25


class SourceReading(Struct, frozen=True, omit_defaults=True):
    """What one source held when it had that stamp."""

    stamp: str
    entries: tuple[Capability, ...] = ()
    problems: tuple[Problem, ...] = ()


Survey = dict[str, SourceReading]
"""A probe's readings, by their sources' keys."""

_FAILURE = "\0failure"  # the key for a failure of the probe as a whole


def probes_for(places: ScanPlaces, config: Config) -> list[Probe]:
    home, shell = places.home, str(digest(os.get_exec_path()))  # the harness and a terminal may well differ in PATH
    of_the_home = [
        Probe("project skills", partial(skills.project_sources, places), str(places.project)),
        Probe("skills", partial(skills.home_sources, places)),
        Probe("MCP servers", partial(servers.sources, home)),
        Probe("plugins", partial(home_files.plugin_sources, home)),
        Probe("automations", partial(home_files.automation_sources, home)),
        Probe("memory", partial(home_files.memory_sources, home)),
        Probe("knowledge", partial(home_files.knowledge_sources, home)),
        Probe("tools", partial(offered.sources, home)),
    ]
    described = config.capabilities.programs
    of_the_machine = [
        Probe("everyday programs", partial(programs.sources, described, everyday=True), shell),
        Probe("software", software.sources),
        Probe("hardware", hardware.sources),
        Probe("environment", environment.sources, shell),
    ]
    if places.every_program:
        of_the_machine.append(Probe("other programs", partial(programs.sources, described, everyday=False), shell))
        of_the_machine.append(Probe("PowerShell", powershell.sources, shell))
    return of_the_home + (of_the_machine if places.machine and config.capabilities.machine else [])


class Scanner:
    """Runs the probes, and reads again only the sources that have changed."""

    def __init__(self, config: Config, *, retry: bool) -> None:
        """With `retry`, sources that failed are read again even if they look the same."""
        self._redactor, self._retry = Redactor.from_config(config), retry
        self._recipe = digest((stamp(__file__), config.redaction.patterns))  # an upgrade may read them differently

    def survey(self, probes: list[Probe], before: Mapping[str, Survey]) -> dict[str, Survey]:
        """Run the probes and return their surveys by name. What cannot be read now keeps its old entries."""
        done: dict[str, Survey] = {}

        def run(probe: Probe) -> None:
            done[probe.name] = self._run(probe, before.get(probe.name, {}))

        threads = [threading.Thread(target=run, args=(probe,), daemon=True) for probe in probes]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + PATIENCE_S
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        return {
            name: done[name] if name in done else _failed(before.get(name, {}), _too_slow(name))
            for name in (probe.name for probe in probes)
        }

    def _run(self, probe: Probe, before: Survey) -> Survey:
        try:
            return {source.key: self._read(probe, source, before.get(source.key)) for source in probe.sources()}
        except Exception as error:
            return _failed(before, _explain(probe, error))

    def _read(self, probe: Probe, source: Source, before: SourceReading | None) -> SourceReading:
        seal = f"{self._recipe} {source.stamp}"
        if before and before.stamp == seal and not (self._retry and before.problems):
            return before
        try:
            found = list(source.read())
        except Exception as error:
            return SourceReading(seal, before.entries if before else (), (_explain(probe, error),))
        entries = tuple(self._storable(each) for each in found if isinstance(each, Capability))
        return SourceReading(seal, entries, tuple(each for each in found if isinstance(each, Problem)))

    def _storable(self, entry: Capability) -> Capability:
        """Redact and shorten an entry for storing."""

        def safe(text: str) -> str:
            return self._redactor.text(text[: 2 * LONGEST_DESCRIPTION])[:LONGEST_DESCRIPTION]

        description = safe(entry.description)
        return replace(
            entry,
            name=entry.name[:200],
            description=description,
            details=entry.details and safe(entry.details),
            triggers=tuple(each for each in entry.triggers if each in description or each not in entry.description),
            parts=tuple(ServerTool(part.name, safe(part.description), part.call) for part in entry.parts),
        )


def _failed(before: Survey, why: Problem) -> Survey:
    return before | {_FAILURE: SourceReading("", problems=(why,))}


def _too_slow(name: str) -> Problem:
    return problem("slow_probe", "{name} did not answer within {s} s.", name=name, s=PATIENCE_S)


def _explain(probe: Probe, error: Exception) -> Problem:
    """Turn a probe's exception into a problem. An unexpected one's message is left out, since it may quote a file."""
    if isinstance(error, DshwError):
        return error.problem
    why = f"{error.filename or ''} {reason(error)}".strip() if isinstance(error, OSError) else type(error).__name__
    return problem("failed_probe", "The scan of {name} failed: {why}", name=probe.name, why=why)
