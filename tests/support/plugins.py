"""Writes plugins and profiles for the kit to look at."""

import asyncio
import json
import os
import subprocess

from dshw.launcher.locate import harness_command
from dshw.settings.plugins import Plugins

PATIENT = Plugins(timeout_s=180)  # for a busy machine
RENDER = "render: (_args, value) => [{ type: 'text', text: JSON.stringify(value) }]"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def plugin(folder, code="export function apply() {}", files=None, /, **manifest):
    manifest = {
        "name": "dsh-sample",
        "version": "1.0.0",
        "type": "module",
        "dsh": {"bundle": {"patch": "./cordis.patch.yml"}},
    } | manifest
    patch = f"- insert:\n    - id: sample\n      name: '{manifest['name']}'\n"
    return write(folder, {"package.json": manifest, "cordis.patch.yml": patch, "index.js": code} | (files or {}))


def bundle(folder, modules, steps=(), **manifest):
    """A plugin with a row for each module, whose id is the module's name."""
    rows = [{"id": id, "name": f"./{id}.js"} for id in modules]
    files = {f"{id}.js": code for id, code in modules.items()}
    return plugin(
        folder, "", files | {"cordis.patch.yml": [{"insert": rows}], "dshw.debug.json": {"smoke": steps}}, **manifest
    )


def tool(name="'sample_tool'", schema="{}", result="'fine'", output=None, more=""):
    """The source of a tool, from the sources of its parts."""
    output = f"output: {{ schema: {schema}, {RENDER} }}," if output is None else output
    return (
        f"{{ name: {name}, description: 'A tool.', parameters: {{ type: 'object' }}, {output} {more}\n"
        f"async execute(args) {{ return {result} }} }}"
    )


def registering(*tools, above=""):
    calls = "\n".join(f"ctx.tools.register({each})" for each in tools)
    return f"{above}\nexport const inject = ['tools']\nexport function apply(ctx) {{\n{calls}\n}}\n"


def profile(home, name, bundles, patch="[]\n", **plugins):
    manifest = {"dependencies": plugins, "dsh": {"profile": {"bundles": list(bundles)}}}
    return write(home / "profiles" / name, {"package.json": manifest, "cordis.patch.yml": patch})


def codes(report, severity="error"):
    return [each.problem.code for each in report.findings if each.severity == severity]


def said(report):
    return "\n".join(each.message for each in report.findings)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


async def timing_out(work, has_hung):
    """Awaits `work`, whose `PATIENT` deadline passes as soon as `has_hung()`. So a slow start cannot use it up."""
    task, loop = asyncio.create_task(work), asyncio.get_running_loop()
    while not (task.done() or has_hung()):
        await asyncio.sleep(0.02)
    clock = loop.time
    loop.time = lambda: clock() + 2 * PATIENT.timeout_s
    return await task


def composed(home, name):
    """The rows that the real harness composes for a profile, without the comments that name its files."""
    command = [*harness_command(PATIENT.harness), "--profile", name, "--dump-config"]
    done = subprocess.run(command, env=os.environ | {"DSH_HOME": str(home)}, capture_output=True, text=True, check=True)
    assert "skipping" not in done.stderr
    return [line for line in done.stdout.splitlines() if not line.startswith("# ==")]
