"""Loads the built-in rules, and the user's own from `guard-rules.yaml`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import yaml

from dshw.base.errors import DshwError, Param, Problem, problem
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.base.paths import config_dir
from dshw.base.yaml_hints import read_settings
from dshw.guard.rules.examples import wrong_examples
from dshw.guard.rules.lint import UNKNOWN_TOOL, Remark, review_exemption, review_rule
from dshw.guard.rules.patterns import stray_word
from dshw.guard.rules.rule import Exemption, Rule
from dshw.guard.rules.rulebook import Rulebook
from dshw.guard.rules.spellings import respelt_exemption, respelt_rule
from dshw.settings.loading import as_shape, unknown_name
from dshw.settings.section import Section

_TOPICS = ("files", "disks", "network", "git", "data", "infrastructure", "machine", "guard")


class _RulesFile(Section, frozen=True):
    """Its rules are checked one by one, so that a fault in one does not cost the others."""

    rules: tuple[Any, ...] = ()
    exempt: tuple[Any, ...] = ()


def rules_path() -> Path:
    return config_dir() / "guard-rules.yaml"


@cache
def builtin_rules() -> tuple[Rule, ...]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    texts = ((files("dshw.guard.rules") / "builtin" / f"{topic}.yaml").read_bytes() for topic in _TOPICS)
    return tuple(rule for text in texts for rule in msgspec.convert(yaml.load(text, loader), list[Rule]))


def load_rulebook(path: Path | None = None) -> Rulebook:
    """Load the rules without raising.

    If the user's file has a problem, its valid rules apply and its exemptions do not.
    """
    path = path or rules_path()
    rules, exemptions, problems = list(builtin_rules()), [], []
    remarks: list[tuple[str, int, str, Remark]] = []
    try:
        written = (read_settings(path) if path.exists() else None) or {}
        as_shape(written, _RulesFile, path)
    except DshwError as error:
        return Rulebook(rules, problems=[error.problem])
    for index, entry in enumerate(written.get("rules") or ()):
        try:
            rule = as_shape(entry, Rule, path, f"rules[{index}]")
        except DshwError as error:
            problems.append(error.problem)
        else:
            faults = list(_faults(respelt := respelt_rule(rule), rules, path))
            problems += faults
            if not faults:
                rules.append(respelt)
                remarks += [("rules", index, rule.id, remark) for remark in review_rule(rule)]
    for index, entry in enumerate(written.get("exempt") or ()):
        try:
            exemption = _exemption(entry, rules, path, f"exempt[{index}]")
        except DshwError as error:
            problems.append(error.problem)
        else:
            exemptions.append(respelt_exemption(exemption))
            lifted = next(rule for rule in rules if rule.id == exemption.rule)
            remarks += [("exempt", index, lifted.id, remark) for remark in review_exemption(exemption, lifted)]
    return Rulebook(rules, () if problems else exemptions, problems, _with_lines(remarks, path))


def _with_lines(remarks: list[tuple[str, int, str, Remark]], path: Path) -> Iterator[Problem]:
    """Each remark comes with its section of the file, its entry's position there and its rule's id."""
    root = None
    with suppress(DshwError, yaml.YAMLError):  # the file may have changed since it was read
        root = yaml.compose(read_text(path, CONFIG_BYTES), yaml.SafeLoader) if remarks else None
    for section, index, rule, (key, position, why) in remarks:
        where: dict[str, Param] = {"path": str(path), "line": _line(root, [section, index, key, position]), "why": why}
        if why.code == UNKNOWN_TOOL:
            yield problem(why.code, "{path}, line {line}: {why}", **where)
        elif section == "rules":
            yield problem(why.code, "{path}, line {line}: this never matches in rule {rule}. {why}", rule=rule, **where)
        else:
            yield problem(why.code, "{path}, line {line}: this never lifts rule {rule}. {why}", rule=rule, **where)


def _line(node: yaml.Node | None, steps: list[str | int]) -> int:
    """Return the line of the deepest node that the keys and positions lead to."""
    for step in steps:
        if isinstance(node, yaml.MappingNode):
            node = next((value for key, value in node.value if key.value == step), node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
    return node.start_mark.line + 1 if node else 1


def _exemption(entry: Any, rules: list[Rule], path: Path, key: str) -> Exemption:
    exemption, ids = as_shape(entry, Exemption, path, key), [rule.id for rule in rules]
    if exemption.rule not in ids:
        raise unknown_name(path, f"{key}.rule", exemption.rule, ids)
    if empty := [name for name, value in entry.items() if not value]:  # it would lift the rule everywhere
        template = "{path}: {key} is empty. Fill it in, or remove it to turn the rule off."
        raise DshwError("bad_rule", template, path=str(path), key=f"{key}.{empty[0]}")
    return exemption


def _faults(rule: Rule, earlier: list[Rule], path: Path) -> Iterator[Problem]:
    where = {"path": str(path), "rule": rule.id}
    if any(other.id == rule.id for other in earlier):
        yield problem("bad_rule", "{path}: there is already a rule named {rule}.", **where)
    elif not (rule.commands or rule.tools or rule.paths or rule.effects):
        yield problem("bad_rule", "{path}: rule {rule} needs commands, tools, paths or effects.", **where)
    elif rule.places and not rule.effects:
        yield problem("bad_rule", "{path}: rule {rule} has places, so it needs effects.", **where)
    elif stray := next(filter(None, map(stray_word, rule.commands)), None):
        said = (
            "{path}: rule {rule} would never match, because of {word!r}. "
            "A pattern is one simple command with plain dashes, and a choice is written a|b."
        )
        yield problem("bad_rule", said, word=stray, **where)
    else:
        for example, should_stop in wrong_examples(rule, str(Path.home())):
            if should_stop:
                yield problem("bad_rule", "{path}: rule {rule} does not stop {example!r}.", example=example, **where)
            else:
                yield problem("bad_rule", "{path}: rule {rule} does not allow {example!r}.", example=example, **where)
