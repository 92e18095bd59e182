"""`skill new`: writes a skill that the harness loads and that passes `skill check`."""

import json
import re
from pathlib import Path

from dshw.base.errors import UsageError
from dshw.plugins.findings import CheckReport
from dshw.plugins.folders import new_folder
from dshw.plugins.skill_rules import LONGEST_NAME, SKILL_NAME, check_skills
from dshw.plugins.triggers import QUERIES_NAME

PROJECT_SKILLS = ".dsh/skills"  # where the harness looks, in a workspace

_TEMPLATE = Path(__file__).with_name("skill_template")
_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_PLACEHOLDER = re.compile(r"\{\{(name|topic|title|description)\}\}")


def new_skill(name: str, parent: Path, description: str = "") -> CheckReport:
    """Write the folder `parent/name`, and check it."""
    if not _NAME.fullmatch(name) or len(name) > LONGEST_NAME:
        said = "{name!r} is not a kebab-case name of at most {most} characters, such as word-count."
        raise UsageError("bad_name", said, name=name[:80], most=LONGEST_NAME)
    topic = name.replace("-", " ")
    description = " ".join(description.split()) or (
        f"Help with {topic}. Use when the user asks for {topic}. Not for other work."
    )
    words = {"name": name, "topic": topic, "title": topic.capitalize()}
    words["description"] = json.dumps(description, ensure_ascii=not description.isprintable())  # which YAML reads too
    with new_folder(target := parent.absolute() / name) as draft:
        for file in (SKILL_NAME, QUERIES_NAME):
            text = _PLACEHOLDER.sub(lambda found: words[found[1]], (_TEMPLATE / file).read_text("utf-8"))
            (draft / file).parent.mkdir(exist_ok=True)
            (draft / file).write_bytes(text.encode())
    findings = check_skills([target / SKILL_NAME]).findings
    return CheckReport(findings, {"path": str(target), "files": [SKILL_NAME, QUERIES_NAME]})
