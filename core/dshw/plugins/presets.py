"""Checks whether the agent can see skills at all. The web app's `minimal` preset hides them silently."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.yamlfile import read_yaml
from dshw.cordis.patch import PATCH_NAME, operations, rows_within
from dshw.cordis.profiles import WEB_APP, loadable_patch, profile_folders, read_profile
from dshw.extension.doctor import DoctorContext
from dshw.sessions.dsh.lines import LogLines

_REGISTRY, _OLD_REGISTRY = "agent-preset-registry", "agent-presets"  # the latter also names a section of settings.yaml
_SKILL_TOOL = "@deepseek-ai/dsh-tool-skill"
_SELECTED = b'"agent-preset/selected"'


def hidden_skills(context: DoctorContext) -> list[Problem]:
    """The doctor's check. It skips a file that cannot be read, since the doctor reports that itself."""
    if not context.attached:
        return []
    home, sessions = context.home, context.sessions
    problems, hiding = [], {"minimal"}
    for name, folder in profile_folders(home).items():
        with suppress(DshwError):
            profile = read_profile(folder)
            rows = _overrides(profile.patch, loadable_patch(home / PATCH_NAME))
            if WEB_APP in profile.bundles:
                hiding |= (here := _presets_without_skills(rows))
                if (preset := _default_preset(home, rows)) in here:
                    said = (
                        "The profile {name} starts agents in the preset {preset}, which hides all skills. Pick another."
                    )
                    problems.append(problem("skills_hidden", said, name=name, preset=preset))
            elif any(rows.get(id, {}).get("disabled") is True for id in ("skill", "tool-skill")):
                said = "The profile {name} switches off the skill tool, which hides all skills."
                problems.append(problem("skills_hidden", said, name=name))
    latest = max((each for each in sessions if each.kind != "subagent"), key=lambda each: each.updated_ms, default=None)
    if latest and not problems and (preset := _session_preset(Path(latest.log))) in hiding:
        said = "The latest session, {id}, runs in the preset {preset}, which hides all skills. Pick another."
        problems.append(problem("skills_hidden", said, id=latest.id, preset=preset))
    return problems


def _overrides(*patches: str) -> dict[str, dict[str, Any]]:
    """Return the fields that the patches set on each row. A later patch wins."""
    rows: dict[str, dict[str, Any]] = {}
    for operation in (each for patch in patches for each in operations(patch)):
        for row in operation.get("insert") or [operation]:
            rows.setdefault(str(row.get("id")), {}).update(row)
    return rows


def _presets_without_skills(rows: dict[str, dict[str, Any]]) -> set[str]:
    has_skills = {"minimal": False}
    for config in (row.get("config") for row in rows.values()):
        if isinstance(config, dict) and isinstance(plugins := config.get("plugins"), list):
            mounted = (row.get("name") for row in rows_within(plugins) if row.get("disabled") is not True)
            has_skills[str(config.get("id"))] = _SKILL_TOOL in mounted
    return {preset for preset, has in has_skills.items() if not has}


def _default_preset(home: Path, rows: dict[str, dict[str, Any]]) -> str:
    def choices() -> Iterator[Any]:
        if (home / "settings.yaml").exists() and isinstance(settings := read_yaml(home / "settings.yaml"), dict):
            yield settings.get(_OLD_REGISTRY)
        yield from (rows.get(id, {}).get("config") for id in (_REGISTRY, _OLD_REGISTRY))

    named = (each.get("selectedDefault") or each.get("default") for each in choices() if isinstance(each, dict))
    return str(next(filter(None, named), "standard"))


def _session_preset(log: Path) -> str:
    """Return a session's preset, from its header or a later event. Only the web app's sessions have one."""
    preset = ""
    with suppress(OSError, ValueError, AttributeError):
        for number, line in enumerate(line for batch in LogLines(log).read() for line in batch.lines):
            if number == 0 or _SELECTED in line[:200]:
                record = jsontext.loads(line.decode())
                preset = str(record.get("data", record).get("agentPreset") or "")
            if not preset:
                break
    return preset
