"""Starts the real harness in a throwaway home with `probe.mjs` added, and gathers what the probe saw."""

import json
import os
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

import msgspec
from msgspec import Struct

from dshw.base.errors import DshwError, reason
from dshw.base.paths import config_dir, expand_user
from dshw.base.programs import find_program
from dshw.base.text import one_line
from dshw.cordis.profiles import OWN_SCOPE, WEB_APP, Profile
from dshw.launcher import processes
from dshw.plugins.findings import Finding, error
from dshw.settings.plugins import Plugins

# Rows that would call out. A release ignores the ids that it lacks.
CALLS_OUT = (
    *("session-telemetry-otel", "desktop-product-telemetry", "product-analytics", "session-title-llm"),
    *("deepseek-account", "llm-deepseek-account", "account-controller"),
)
_SWITCHED_OFF = (*CALLS_OUT, "headless-startup", "headless-runner")  # these two run a task and leave
# The wheel lacks a package that each of these imports.
_BROKEN_IN_THE_WHEEL = ("workspace-controller", "office-to-pdf")
_PLAIN_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "LANG")
_SPARE_S = 3  # the probe, which can say what hangs, gets to the deadline first
_SKIPPED = re.compile(r'(?m)^dsh: skipping profile bundle "(.*?)": (?:Error: )?(?:dsh: )?(.*)')
# Without the path of the full diagnostics, which go with the throwaway home.
_LAST_WORDS = re.compile(
    r"(?ms)^(?:\w*Error: )?dsh: (?!warning|skipping)(.*?)(?=^\s+at |^Error \[|^Full diagnostics|\Z)"
)
_WRAPPING = "plugin tree failed to load: failed to apply loader entry include (cordis:include): "


class FailedRow(Struct, frozen=True, rename="camel"):
    id: str
    name: str
    why: str
    waits_for: tuple[str, ...]

    @property
    def is_the_wheels(self) -> bool:
        return self.id in _BROKEN_IN_THE_WHEEL and self.name.startswith(OWN_SCOPE) and "Cannot find" in self.why


class Outcome(Struct, frozen=True):
    """Of one step: a tool's result, a model's answer or a page."""

    failed: bool
    text: str
    status: int | None = None


class Sighting(Struct):
    """What one start of the harness showed."""

    ended: processes.Ended
    timeout_s: float
    rows: list[str] = []  # their ids
    active: int | None = None  # how many of them; None if loading never finished
    failures: list[FailedRow] = []
    stuck: list[str] | None = None  # the rows still loading at the deadline
    tools: list[str] = []
    outcomes: list[Outcome] = []
    finished: bool = False

    def findings(self) -> Iterator[Finding]:
        for bundle, why in _SKIPPED.findall(self.ended.output):
            yield error("bundle_skipped", "The harness skips the bundle {name}: {why}", name=bundle, why=_short(why))
        yield from (_row_finding(row) for row in self.failures if not row.is_the_wheels)
        if not self.finished:
            yield self._why_unfinished()

    def _why_unfinished(self) -> Finding:
        seconds = f"{self.timeout_s:g}"
        if self.stuck:
            said = "Still loading after {seconds} s, and stopped: {rows}."
            return error("load_hangs", said, seconds=seconds, rows=", ".join(self.stuck))
        if self.stuck is not None or self.ended.code is None:
            return error(
                "load_hangs", "The harness had not finished after {seconds} s, and was stopped.", seconds=seconds
            )
        if not (why := last_words(self.ended.output)):
            return error("load_crashes", "The harness exited with code {code} and said nothing.", code=self.ended.code)
        return error("load_crashes", "The harness exited with code {code}: {why}", code=self.ended.code, why=why)


def harness_commands(settings: Plugins) -> list[list[str]]:
    """The harness that the settings name. Otherwise the one installed beside dshw, and then any other on the PATH."""
    if settings.harness:
        beside_config = config_dir() / expand_user(settings.harness)
        return [[find_program(settings.harness) or find_program(beside_config) or str(beside_config)]]
    found = []
    with suppress(ImportError, FileNotFoundError):
        found.append(list(import_module("deepseek_harness_runtime").resolve_bundled_launch_args()))
    on_path = find_program("dsh")
    if on_path and not (found and Path(on_path).parent == Path(sysconfig.get_path("scripts"))):
        found.append([on_path])
    return found


def harness_command(settings: Plugins) -> list[str]:
    if found := harness_commands(settings):
        return found[0]
    raise DshwError(
        "no_harness",
        "No harness was found. Install one beside dshw with `pip install --pre deepseek-harness-sdk`, "
        "put dsh on the PATH, or set plugins.harness.",
    )


def last_words(output: str) -> str:
    """Why a harness ended, from what it printed."""
    found = _LAST_WORDS.search(output)
    return _short(found[1].replace(_WRAPPING, "") if found else output.strip()[-300:])


@contextmanager
def throwaway_home() -> Iterator[Path]:
    """An empty home, in a private folder that also takes all else that the harness writes."""
    try:
        folder = tempfile.TemporaryDirectory(prefix="dshw-", ignore_cleanup_errors=True)
    except OSError as fault:
        raise DshwError("cannot_start", "Cannot start {name}: {why}", name="dsh", why=reason(fault)) from fault
    with folder as scratch:
        for name in ("home", "workspace", "tmp", "user"):
            Path(scratch, name).mkdir()
        yield Path(scratch, "home").resolve()


def bare_environment(home: Path) -> dict[str, str]:
    """With none of the user's keys, and not their home folder either."""
    kept = {name: os.environ[name] for name in _PLAIN_VARIABLES if name in os.environ}
    return kept | dict.fromkeys(("HOME", "USERPROFILE"), str(home.with_name("user")))


def own_variables(home: Path) -> dict[str, str]:
    """Those that keep a harness inside the folder of `throwaway_home`."""
    scratch = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(home.with_name("tmp")))
    return {"DSH_HOME": str(home), "DSH_TELEMETRY_DISABLED": "1", **scratch}


async def start(
    settings: Plugins, home: Path, profile: Profile, env: Mapping[str, str], steps: Sequence[object] = ()
) -> Sighting:
    """`home` is from `throwaway_home`, and holds `profile`."""
    report, patch = home.with_name("report.jsonl"), home.with_name("probe.yml")
    config = {"report": str(report), "steps": json.dumps(steps), "deadlineMs": settings.timeout_s * 1000}
    probe = shutil.copy(Path(__file__).with_name("probe.mjs"), home.parent)
    rows: list[object] = [{"id": row, "disabled": True} for row in _SWITCHED_OFF]
    rows.append({"insert": [{"id": "dshw-probe", "name": str(probe), "config": config}]})
    command = [*harness_command(settings), "--profile", profile.name, "--patch", str(patch)]
    if WEB_APP in profile.bundles:  # whatever port the profile asks for may be in use by its real self
        rows.append({"id": "webserver", "config": {"host": "127.0.0.1", "port": 0}})
        command.append("--no-open")
    patch.write_text(json.dumps(rows))
    report.touch()
    env = {**env, **own_variables(home)}
    ended = await processes.run(command, home.with_name("workspace"), env, settings.timeout_s + _SPARE_S)
    lines = [json.loads(line) for line in report.read_bytes().split(b"\n")[:-1]]  # the last may have been cut short
    seen = {key: value for line in lines for key, value in line.items()}
    seen["outcomes"] = [line["outcome"] for line in lines if "outcome" in line]
    return msgspec.convert({**seen, "ended": ended, "timeout_s": settings.timeout_s}, Sighting)


def _row_finding(row: FailedRow) -> Finding:
    if row.waits_for:
        said = "The row {id} never starts: it injects {services}, which nothing provides."
        return error("row_pending", said, id=row.id, services=", ".join(row.waits_for))
    return error("row_failed", "The row {id} failed to load: {why}", id=row.id, why=_short(row.why))


def _short(text: str) -> str:
    return one_line(text, 600)
