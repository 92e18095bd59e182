"""Works out what becomes of each of a plugin's settings."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from dshw.base.errors import DshwError, Problem, problem
from dshw.cordis.patch import Js
from dshw.migrate.installs import Install
from dshw.migrate.table import MigrationRule
from dshw.settings.loading import as_config, config_path
from dshw.setup.names import setting_named
from dshw.setup.vetting import vet
from dshw.setup.yaml_edit import value_at, with_value

# `same`: dshw has that value already. `kept`: the user has given dshw another, which stays. `left`: see `why`.
Outcome = Literal["set", "same", "kept", "left"]

_SWITCHED_OFF = problem("no_counterpart", "The plugin is switched off or removed, so this is not turned on.")


class Carried(Struct, frozen=True):
    """The fate of one setting. A value that is left behind is not repeated, since it may be a key."""

    theirs: str
    ours: str
    outcome: Outcome
    value: Any = None
    why: Problem | None = None
    spends: bool = False  # it is set, and turns on something that costs money


class SettingsPlanner:
    """Adds plugins' settings to what `config.yaml` holds, one at a time, so that a bad one holds up no other."""

    def __init__(self, written: Any) -> None:
        self._own = self._planned = written
        self.changes: dict[str, Any] = {}

    def add(self, install: Install) -> tuple[list[Carried], list[str]]:
        """Return the fate of each setting that has a rule, and the names of those that have none."""
        plugin, written = install.plugin, dict(_flattened(install.settings))
        if not (written or install.in_use):
            return [], []
        theirs = (dict(plugin.defaults) if install.in_use else {}) | written
        rules = [rule for rule in plugin.rules if rule.always or theirs.keys() & rule.theirs.split()]
        fates = [self._carry(rule, theirs, install.in_use) for rule in rules]
        # Again, for one that was refused only because it goes with a later one, as a minimum does with a maximum.
        fates = [
            self._carry(rule, theirs, install.in_use) if fate and fate.outcome == "left" else fate
            for rule, fate in zip(rules, fates, strict=True)
        ]
        known = {name for rule in plugin.rules for name in rule.theirs.split()}
        known |= {"dir"} if install.captures else set()
        known |= {name.rpartition(".")[0] for name in written}  # sections, whose own entries are named
        return [fate for fate in fates if fate], [name for name in written if name not in known]

    def _carry(self, rule: MigrationRule, theirs: dict[str, Any], in_use: bool) -> Carried | None:
        names = rule.theirs.split()
        shown = ", ".join(name for name in names if name in theirs) or names[0]
        setting, path = setting_named(rule.ours), config_path()
        try:
            if (value := _converted(rule, {name: theirs.get(name) for name in names})) is None:
                return None
            vet(setting.keys, value)
            planned = with_value(self._planned, setting.keys, value)
            if setting.value_in(as_config(planned, path)) == setting.value_in(as_config(self._planned, path)):
                return Carried(shown, rule.ours, "same", value)
        except DshwError as error:
            return Carried(shown, rule.ours, "left", why=error.problem)
        if (own := value_at(self._own, setting.keys)) not in (None, []):
            return Carried(shown, rule.ours, "kept", own)
        if rule.spends and not in_use:
            return Carried(shown, rule.ours, "left", why=_SWITCHED_OFF)
        self._planned, self.changes[rule.ours] = planned, value
        return Carried(shown, rule.ours, "set", value, rule.note, rule.spends)


def _converted(rule: MigrationRule, values: dict[str, Any]) -> Any:
    # For a key, code is the usual way to name its variable, and the conversion reads that.
    if _has_code([value for name, value in values.items() if not name.endswith("apiKey")]):
        raise DshwError("no_counterpart", "JavaScript computes it, and dshw runs none.")
    try:
        return rule.convert(*values.values())
    except (TypeError, AttributeError, KeyError) as error:
        raise DshwError("no_counterpart", "Its value is not of the kind that the plugin takes.") from error


def _has_code(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_code, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Js)


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value by its dotted name. A section counts as true, since dsh-jev turns a module on that way."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield f"{prefix}{name}", True
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value
