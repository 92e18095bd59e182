"""What attaching would do and has done, as lines."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from pathlib import Path

from dshw.cordis.patch import PATCH_NAME
from dshw.harness.attach import Change
from dshw.harness.attaching import offered
from dshw.harness.bridge_files import FOLDER
from dshw.harness.proof import TrialRun
from dshw.settings import Config
from dshw_tui.harness.settings_summary import settings_facts
from dshw_tui.harness.text import proof_facts
from dshw_tui.text.i18n import t
from dshw_tui.text.lines import Line, flush_left


def attached_lines(
    home: Path, profile: str | None, config: Config, changes: list[Change], proofs: list[TrialRun] | None
) -> Iterator[Line]:
    where, given = scope_of(home, profile), offered(home, config)
    done = t("Attached to {where}.", where=where) if changes else t("Already attached to {where}.", where=where)
    capturing = config.capture.enabled
    captured = t("every model call, redacted, kept on this machine only") if capturing else t("off in the settings")
    facts = [
        *proof_facts(proofs),
        (t("Capture"), captured),
        *settings_facts(config),
        (t("Tools"), ", ".join(given["tools"]) or t("none")),
        (t("Skills"), ", ".join(given["skills"])),
        (t("Files"), t("{folder} and a marked block in the patch file", folder=home / FOLDER)),
    ]
    yield [(done, "good")]
    yield from fact_lines(facts)
    yield [(t("Restart a running harness, unless it is the web app. dshw doctor checks; dshw detach undoes."), "plain")]


def fact_lines(facts: Iterable[tuple[str, str]]) -> Iterator[Line]:
    for label, fact in facts:
        yield [("  " + flush_left(label, 9), "dim"), (fact, "plain")]


def scope_of(home: Path, profile: str | None) -> str:
    return t("the profile {profile} of {home}", profile=profile, home=home) if profile else str(home)


def action_of(change: Change) -> str:
    return "create" if change.before is None else "delete" if change.after is None else "edit"


def preview_lines(changes: list[Change]) -> Iterator[Line]:
    verbs = {"create": t("Would create"), "delete": t("Would delete"), "edit": t("Would edit")}
    if not changes:
        yield [(t("Nothing would change."), "plain")]
    for change in changes:
        yield [(f"{verbs[action_of(change)]} {change.path}", "strong")]
        if change.path.name == PATCH_NAME:  # with no context lines, which could hold the user's keys
            before, after = ((data or b"").decode().splitlines() for data in (change.before, change.after))
            for line in list(unified_diff(before, after, lineterm="", n=0))[2:]:
                yield [(line, "good" if line[0] == "+" else "bad" if line[0] == "-" else "faint")]
