"""Reads a skill's file as the harness does, and says why the harness would drop it, which it does in silence."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.files import as_text, read_start
from dshw.base.limits import CONFIG_BYTES
from dshw.base.yamlfile import Loader, parse_yaml

SKILL_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")

_FRONT_MATTER = re.compile(r"---\n(.*?)^---$\n?", re.DOTALL | re.MULTILINE)
_LOOSE_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_LOOSE_FIELD = re.compile(r"^([\w-]+)[:：][ \t]*(?:[>|][+-]?$)?(.*(?:\n[ \t].*)*)", re.MULTILINE)
_FLAGS = ("disable-model-invocation", "user-invocable")
_OLD_FLAGS = {"disableModelInvocation": _FLAGS[0], "modelInvocable": _FLAGS[0], "userInvocable": _FLAGS[1]}
_TRUTH = {**dict.fromkeys(("true", "yes", "on", "1"), True), **dict.fromkeys(("false", "no", "off", "0"), False)}


class _Yaml12(Loader):
    """The harness reads YAML 1.2, where `no` and `1:30` are text. A tag that it does not know is ignored."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _kind, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
}.items():
    _Yaml12.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(rf"({_pattern})\Z"), None)
_Yaml12.add_multi_constructor("", lambda _loader, _tag, node: node.value if isinstance(node.value, str) else None)


class SkillFile(NamedTuple):
    fields: dict[str, Any]  # the front matter; if that is not valid YAML, as much of it as can be made out
    body: str
    fault: Problem | None  # why the harness drops it

    def text(self, field: str) -> str:
        return value if isinstance(value := self.fields.get(field), str) else ""

    @property
    def model_may_call(self) -> bool:
        return _truth(self.fields.get(_FLAGS[0])) is not True

    @property
    def user_may_call(self) -> bool:
        return _truth(self.fields.get(_FLAGS[1])) is not False


def read_skill(path: Path) -> SkillFile:
    """Read a skill's file. Raises `DshwError` if it cannot be read, is too large or is not text."""
    data = read_start(path, CONFIG_BYTES)
    text = as_text(data, str(path), CONFIG_BYTES)
    if not (front := _FRONT_MATTER.match(text)):
        fault = problem("no_front_matter", "It does not open with front matter between two lines of exactly ---.")
        loose = _LOOSE_FRONT_MATTER.match(text)
        return SkillFile(_made_out(loose[1]), text[loose.end() :], fault) if loose else SkillFile({}, text, fault)
    body = text[front.end() :]
    try:
        fields = parse_yaml(f"\n{front[1]}".encode(), Path(path.name), _Yaml12)  # so that lines count as in the file
    except DshwError as error:
        fault = problem("bad_front_matter", "Its front matter is not valid YAML: {why}", why=str(error))
        return SkillFile(_made_out(front[1]), body, fault)
    skill = SkillFile(fields if isinstance(fields, dict) else _made_out(front[1]), body, None)
    if b"\0" in data[:8]:
        return skill._replace(fault=problem("not_text", "It is not saved as UTF-8."))
    return skill._replace(fault=_fault(skill if isinstance(fields, dict) else SkillFile({}, body, None)))


def _fault(skill: SkillFile) -> Problem | None:
    for field in ("name", "description"):
        if not skill.text(field):
            return problem("missing_field", "Its front matter has no text for {field}.", field=field)
    if not SKILL_NAME.fullmatch(name := skill.text("name")):
        return problem("bad_name", "Its name, {name!r}, is not kebab-case.", name=name[:80])
    for old, new in _OLD_FLAGS.items():
        if old in skill.fields:
            return problem("old_flag", "It says {old}, where the harness wants {new}.", old=old, new=new)
    for flag in _FLAGS:
        if flag in skill.fields and _truth(skill.fields[flag]) is None:
            return problem("bad_flag", "Its {flag} is neither true nor false.", flag=flag)
    return None


def _truth(value: object) -> bool | None:
    return bool(value) if value in (0, 1) else _TRUTH.get(value.lower()) if isinstance(value, str) else None


def _made_out(front_matter: str) -> dict[str, Any]:
    return {name: " ".join(value.split()).strip("\"'") for name, value in _LOOSE_FIELD.findall(front_matter)}
