"""The plugin kit: `plugin new` with its smoke test, against a bare start and one turn of the harness."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.measure import DSHW, Result, medians, ratio, wall_time
from tests.support.harness import SWITCHED_OFF
from tests.support.plugins import write
from tests.support.scripted_model import ScriptedModel

TEMPLATES = ("tool", "events", "webui", "llm-adapter")


def bare_turn(model, scratch):
    """The harness's own command, in a new home as the smoke test's is, answering one prompt."""
    with tempfile.TemporaryDirectory() as home:
        variables = [
            f"DSH_HOME={home}",
            f"DEEPSEEK_BASE_URL={model.url}",
            "DEEPSEEK_API_KEY=x",
            "DSH_TELEMETRY_DISABLED=1",
        ]
        dsh = Path(sys.executable).with_name("dsh")
        return wall_time("env", "-C", home, *variables, dsh, "headless", "--patch", scratch / "offline.yml", "Hello.")


def new(template):
    with tempfile.TemporaryDirectory() as parent:
        return wall_time(DSHW, "plugin", "new", "timed", "--template", template, "--dir", parent, "--json")


def run(folder):
    with tempfile.TemporaryDirectory() as name, ScriptedModel(0) as model:
        offline = [{"id": row, "disabled": True} for row in (*SWITCHED_OFF, "deepseek-account", "session-title-llm")]
        scratch = write(Path(name), {"offline.yml": offline})
        wall_time(DSHW, "plugin", "new", "read", "--dir", scratch, "--no-smoke")
        check = partial(wall_time, DSHW, "plugin", "check", scratch / "dsh-read", "--json")
        bare, static, *made = medians(
            partial(bare_turn, model, scratch), check, *(partial(new, each) for each in TEMPLATES)
        )
    for template, seconds in zip(TEMPLATES, made, strict=True):
        yield ratio(f"plugin new --template {template}", seconds, bare, "× a bare turn", 1.5)
    yield Result("plugin check", static / bare, "× a bare turn", detail=f"{static * 1000:.0f} ms")
