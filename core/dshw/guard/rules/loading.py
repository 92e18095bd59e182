"""Loads the built-in rules, and the user's own from `guard-rules.yaml`."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import yaml

from dshw.base.config import as_shape, unknown_name
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.paths import config_dir
from dshw.base.settings.section import Section
from dshw.base.yamlslips import read_settings
from dshw.guard.rules.examples import wrong_examples
from dshw.guard.rules.patterns import stray_word
from dshw.guard.rules.rule import Exemption, Rule
from dshw.guard.rules.rulebook import Rulebook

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
    """Never raises. While the user's file has a fault, its sound rules apply and its exemptions do not."""
    path = path or rules_path()
    rules, exemptions, problems = list(builtin_rules()), [], []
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
            faults = list(_faults(rule, rules, path))
            problems += faults
            rules += [] if faults else [rule]
    for index, entry in enumerate(written.get("exempt") or ()):
        try:
            exemptions.append(_exemption(entry, rules, path, f"exempt[{index}]"))
        except DshwError as error:
            problems.append(error.problem)
    return Rulebook(rules, () if problems else exemptions, problems)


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
