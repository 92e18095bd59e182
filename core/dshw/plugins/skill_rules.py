"""`skill check`: an error is what the harness or the Agent Skills specification rejects. Our own rules are advice."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from dshw.base.errors import DshwError
from dshw.capabilities.skill_file import SkillFile, read_skill
from dshw.plugins.findings import CheckFinding, CheckReport, advice, error, failure
from dshw.plugins.triggers import QUERIES_NAME, imbalances, read_queries

SKILL_NAME = "SKILL.md"
_IN_ANY_CASE = "[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"
SEEN_CHARACTERS = 500  # of a description, in the model's catalog
LONGEST_NAME, _LONGEST_DESCRIPTION, _LONGEST_COMPATIBILITY = 64, 1024, 500
_MAX_LINES = 500
_MAX_LINES_ABOVE_THE_TABLE = 6
_UNREAD = ("no_front_matter", "bad_front_matter")  # after which nested fields are unknown, and not missing
_TABLE_RULE = re.compile(r"\s*\|?(?:\s*:?-+:?\s*\|)+(?:\s*:?-+:?\s*)?")
_CODE = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)")
_REFERENCE = re.compile(r"\]\((?!\w+:|[#/])([^)\s#]{1,300})[^)\n]{0,300}\)|`(references/[\w./-]{1,300}\.\w+)`")
# Wording can only be guessed at, so these give advice.
_NOT_AN_ORDER = re.compile(
    r"(?i)(?:this|the|an?|i|you|it|skill|[a-z]+[^s\W]s|[a-z]{3,}ing)\b|本技能|这个?技能|该技能|一个"
)
_WHEN_NOT = re.compile(
    r"(?i)\b(?:(?:not|skip(?: it)?) (?:for|when|if)|(?:not|don't|never) (?:use|load|trigger)|unless)\b"
    r"|不适用|不要用|不用于|勿用|不触发"
)
_WHEN = re.compile(r"(?i)\b(?:when|whenever|before|after|if|use (?:it |this )?(?:for|to))\b|当|时|适用于|用于")


def skill_files(path: Path) -> list[Path]:
    """Return the file of the skill at `path`, or of every skill in a folder of skills."""
    if os.path.isfile(path):  # noqa: PTH113 (these take any text)
        return [path]
    if not os.path.isdir(path):  # noqa: PTH112
        raise DshwError("no_folder", "{path} is not a folder.", path=str(path))
    if own := list(path.glob(_IN_ANY_CASE)):
        return own
    if found := [*path.glob(f"*/{_IN_ANY_CASE}"), *filter(_is_a_flat_skill, path.glob("*.md"))]:
        taken = {each.parent for each in found}  # a skill may keep examples of others
        too_deep = (each for each in path.glob(f"[!.]*/*/{SKILL_NAME}") if each.parents[1] not in taken)
        return sorted([*found, *too_deep])
    raise DshwError("no_skill", "{path} has no SKILL.md, and neither has a folder in it.", path=str(path))


def _is_a_flat_skill(path: Path) -> bool:
    """Whether this is a skill in one file, and not a README. A link is not followed, since it may lead anywhere."""
    try:
        return not path.is_symlink() and bool({"name", "description"} & read_skill(path).fields.keys())
    except DshwError:
        return False


def check_skills(files: list[Path], strict: bool = False) -> CheckReport:
    """Check the skills. With `strict`, advice counts as an error too."""
    paths = [Path(os.path.normpath(path.absolute())) for path in files]
    root = Path(os.path.commonpath([path.parent for path in paths]))
    findings = [finding for path in paths for finding in _check(path, path.relative_to(root))]
    if strict:
        findings = [CheckFinding("error", each.problem, each.at) for each in findings]
    return CheckReport(findings, {"skills": [str(path) for path in files]})


def _check(path: Path, place: Path) -> Iterator[CheckFinding]:
    """Check one skill. `place` is its path relative to the folder that is being checked."""
    folder, at, is_flat = path.parent, place.as_posix(), path.name.lower() != SKILL_NAME.lower()
    try:
        skill = read_skill(path)
    except DshwError as raised:
        yield failure(raised)
        return
    if skill.fault:
        yield CheckFinding("error", skill.fault, at)
        yield error("dropped", "The harness would drop this skill without a word.", at=at)
    if not is_flat and path.name != SKILL_NAME:
        yield error("dropped", "The harness only reads a file named exactly SKILL.md.", at=at)
    if len(place.parts) > 2:
        yield error("dropped", "The harness looks only one folder deep. Move this skill's folder up.", at=at)
    yield from _name_faults(skill.text("name"), path.stem if is_flat else folder.name, is_flat, at)
    yield from _description_faults(skill.text("description"), at)
    if not (skill.fault and skill.fault.code in _UNREAD):
        yield from _compatibility_faults(skill, at)
        yield from _metadata_faults(skill.fields.get("metadata"), at)
    yield from _body_faults(skill, folder, at)
    if not (folder / QUERIES_NAME).exists():
        yield advice("no_queries", "It has no {name}, so its triggering cannot be measured.", at=at, name=QUERIES_NAME)
        return
    try:
        yield from imbalances(read_queries(folder), (place.parent / QUERIES_NAME).as_posix())
    except DshwError as raised:
        yield CheckFinding("advice", raised.problem)


def _name_faults(name: str, expected: str, is_flat: bool, at: str) -> Iterator[CheckFinding]:
    if len(name) > LONGEST_NAME:
        yield error(
            "long_name",
            "Its name has {count} characters, and may have {most}.",
            at=at,
            count=len(name),
            most=LONGEST_NAME,
        )
    if name and name != expected:
        said = "Its name is {name}, but it is kept as {folder}."
        if is_flat:  # the specification speaks only of folders
            yield advice("name_differs", said, at=at, name=name[:80], folder=expected)
        else:
            yield error("name_differs", said, at=at, name=name[:80], folder=expected)


def _description_faults(written: str, at: str) -> Iterator[CheckFinding]:
    if not (description := written.strip()):
        if written:  # the harness takes blanks for text
            yield error("missing_field", "Its front matter has no text for {field}.", at=at, field="description")
        return
    if len(description) > _LONGEST_DESCRIPTION:
        said = "Its description has {count} characters, and may have {most}."
        yield error("long_description", said, at=at, count=len(description), most=_LONGEST_DESCRIPTION)
    if "\n" in description:
        yield advice("description_lines", "Keep its description to one line.", at=at)
    if _NOT_AN_ORDER.match(description) and not description.lower().startswith(("focus", "bring", "string")):
        yield advice("description_mood", 'Open its description with an order, such as "Review" or "Find".', at=at)
    seen = description[:SEEN_CHARACTERS]
    if not _WHEN.search(_WHEN_NOT.split(seen)[0]):
        said = "Say when to use it within the first {count} characters, which are all that the model sees."
        yield advice("description_when", said, at=at, count=SEEN_CHARACTERS)
    if not _WHEN_NOT.search(seen):
        said = "Say when not to use it within the first {count} characters, which are all that the model sees."
        yield advice("description_when_not", said, at=at, count=SEEN_CHARACTERS)


def _compatibility_faults(skill: SkillFile, at: str) -> Iterator[CheckFinding]:
    if "compatibility" in skill.fields and not 0 < len(skill.text("compatibility")) <= _LONGEST_COMPATIBILITY:
        said = "Its compatibility must be a text of 1 to {most} characters."
        yield error("bad_compatibility", said, at=at, most=_LONGEST_COMPATIBILITY)


def _metadata_faults(metadata: object, at: str) -> Iterator[CheckFinding]:
    if not isinstance(metadata, dict | None):
        yield error("bad_metadata", "Its metadata must be a mapping of names to values.", at=at)
        return
    for key in ("author", "version"):
        if not metadata or metadata.get(key) in (None, ""):
            yield advice("no_metadata", "Its metadata has no {key}.", at=at, key=key)


def _body_faults(skill: SkillFile, folder: Path, at: str) -> Iterator[CheckFinding]:
    if (count := len(skill.body.strip().splitlines())) >= _MAX_LINES:
        said = "Its body has {count} lines. Keep it under {most}, and move detail to references/."
        yield advice("long_body", said, at=at, count=count, most=_MAX_LINES)
    prose = _CODE.sub("", skill.body)
    lines = [line for line in prose.splitlines() if line.strip() and not line.startswith("#")]
    if not any(_TABLE_RULE.fullmatch(line[:500]) for line in lines[: _MAX_LINES_ABOVE_THE_TABLE + 2]):
        yield advice("no_table", "Open its body with a decision table: which case, and what to do.", at=at)
    for name in dict.fromkeys(unquote(link or path) for link, path in _REFERENCE.findall(prose)):
        if not os.path.exists(folder / name):  # noqa: PTH110
            yield advice("dead_reference", "It refers to {name}, which is not there.", at=at, name=name)
