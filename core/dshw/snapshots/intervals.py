"""What changed between one snapshot and the next, for the list of a run's changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

from dshw.analysis.changes.observed import Interval, ObservedFile
from dshw.sessions.session import Session
from dshw.snapshots.git import Git
from dshw.snapshots.shadow import Shadow
from dshw.snapshots.store import Snapshot, SnapshotStore
from dshw.snapshots.trees import differences_of_each, texts_of


def intervals_of(family: Sequence[Session]) -> Iterator[Interval]:
    """Put the snapshots of a session and its subagents in one order, so that no change is counted twice."""
    by_shadow: dict[str, list[Snapshot]] = defaultdict(list)
    with closing(SnapshotStore()) as store:
        for snapshot in (each for session in family for each in store.of_session(session.id) if each.tree):
            by_shadow[snapshot.shadow].append(snapshot)
    for name, snapshots in by_shadow.items():
        pairs = list(_within_turns(sorted(snapshots, key=lambda each: each.time_ms)))
        git = Git(Shadow(name).path)
        found = differences_of_each(git, [(old.tree or "", new.tree or "") for old, new in pairs])
        texts = texts_of(git, [name for files in found for each in files for name in (each.old, each.new)])
        sessions = frozenset(each.moment.session for each in snapshots)
        for (old, new), differences in zip(pairs, found, strict=True):
            files = [
                ObservedFile(each.path, each.effect, texts.get(each.old), texts.get(each.new), each.new)
                for each in differences
                if each.path not in old.details.left_out and each.path not in new.details.left_out
            ]
            yield Interval(sessions, old.time_ms, new.time_ms, files)


def _within_turns(snapshots: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Snapshot]]:
    """Yield each snapshot with the next, except between turns, when it is the user who changes files."""
    last_of_turn = {each.moment[:2]: each for each in snapshots}
    running = set()
    for old, new in pairwise(snapshots):
        turn = old.moment[:2]
        running.add(turn)
        if last_of_turn[turn] is old:
            running.remove(turn)
        if running:
            yield old, new
