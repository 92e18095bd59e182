"""A migration's plan and its result, as lines."""

from collections.abc import Iterator

from dshw.capture.thunderforge import Imported
from dshw.migrate.migration import Migration, Move
from dshw.migrate.settings import Carried
from dshw.setup.yaml_edit import one_line
from dshw_tui.settings.text import refusal
from dshw_tui.text import glyphs
from dshw_tui.text.i18n import explain, t
from dshw_tui.text.lines import Line, Role


def plan_lines(migration: Migration) -> Iterator[Line]:
    if spending := [each.ours for move in migration.moves for each in move.settings if each.spends]:
        said = t("This turns on what spends money in attached runs: {names}", names=", ".join(spending))
        yield [(f"{glyphs.WARNING} {said}", "warn")]
        yield []
    for move in migration.moves:
        yield [(move.plugin.name, "strong")]
        yield from _move_lines(move)
        yield []
    for problem in migration.problems:
        yield [(f"{glyphs.WARNING} {explain(problem)}", "warn")]
    if not migration.moves:
        yield [(t("None of the five plugins that dshw replaces is in this home."), "plain")]
    elif not migration.has_work:
        yield [(t("There is nothing left to carry over."), "plain")]
        yield from _removal_lines(migration)


def result_lines(migration: Migration) -> Iterator[Line]:
    yield [(t("Carried over. The plugins' own files are as they were."), "good")]
    for folder, counts in (migration.imported or {}).items():
        yield [(_imported(counts), "plain")]
        yield [(t("{folder} may hold unmasked secrets. Delete it when you are done.", folder=folder), "warn")]
    yield []
    yield from _removal_lines(migration)
    yield [(t("Last, run dshw attach if you have not, and restart the harness."), "plain")]


def _imported(counts: Imported) -> str:
    return t(
        "Calls imported: {count}. Already there: {known}. Missing or unreadable: {lost}.",
        count=counts.imported,
        known=counts.already_there,
        lost=counts.torn_lines + counts.missing_files + counts.unreadable_files,
    )


def _removal_lines(migration: Migration) -> Iterator[Line]:
    for removal in migration.removals:
        yield [(f"{glyphs.WARNING} ", "warn"), (explain(removal), "plain")]


def _move_lines(move: Move) -> Iterator[Line]:
    for outcome in ("set", "kept", "left"):
        for carried in move.settings:
            if carried.outcome == outcome:
                yield from _setting_lines(carried)
    for folder in move.captures:
        yield _step("+", "good", t("Import the captured calls in {folder}, redacted", folder=folder))
    for each in move.marks:
        if each.entry:
            said = t("Aliases and marks of {name}", name=each.name)
            yield [*_step("+", "good", said), ("  " + ", ".join(each.marks.aliases), "dim")]
        else:
            yield _step(
                "-", "warn", t("The aliases and marks of {name} stay behind: dshw does not find it.", name=each.name)
            )
    if move.unmatched:
        yield _step("-", "warn", t("No counterpart: {names}", names=", ".join(move.unmatched)))
    if same := list(dict.fromkeys(each.theirs for each in move.settings if each.outcome == "same")):
        yield _aside(t("The same in dshw already: {names}", names=", ".join(same)))
    for note in move.notes:
        yield _aside(explain(note))
    for theirs, ours in move.plugin.commands.items():
        yield _aside(f"{theirs} {glyphs.ARROW} {ours}")


def _setting_lines(carried: Carried) -> Iterator[Line]:
    setting = f"{carried.ours}: {one_line(carried.value)}"
    why = refusal(carried.why) if carried.why else ""
    if carried.outcome == "set":
        yield [*_step("+", "good", setting), ("  " + t("from {name}", name=carried.theirs), "dim")]
        if why:
            yield [(f"    {glyphs.WARNING} ", "warn"), (why, "warn")]
    elif carried.outcome == "kept":
        yield _step("=", "dim", t("Your {setting} stays, though {name} differs.", setting=setting, name=carried.theirs))
    else:
        yield _step("-", "warn", t("{name} is not carried over. {why}", name=carried.theirs, why=why))


def _step(sign: str, role: Role, text: str) -> Line:
    return [(f"  {sign} ", role), (text, "plain")]


def _aside(text: str) -> Line:
    return [(f"  {glyphs.DOT} ", "dim"), (text, "dim")]
