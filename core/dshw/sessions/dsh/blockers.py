"""Finds the files that stop the harness from using a whole home. One stray file is enough."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.sessions import problems as faults
from dshw.sessions.dsh.layout import LogFile, current_log, is_in_a_home
from dshw.sessions.session import Session

_LOGS_SAMPLED = 50


def find_blockers(home: Path) -> list[Problem]:
    """Return what blocks `home`, with the cure for each. Only the start of each log is read."""
    from dshw.sessions.dsh.loader.header import header_fault  # noqa: PLC0415 - its schemas are slow to build

    logs = list(_logs_in(home.glob("sessions/*/*/")))
    problems = {log.path: [fault] for log in logs if (fault := header_fault(Path(log.path)))}
    loose = [file for workspace in home.glob("sessions/*/") for file in loose_logs(str(workspace))]
    return list(blockers_among(logs, problems, loose))


def blockers_among(
    logs: Sequence[LogFile], problems: Mapping[str, Sequence[Problem]], loose: Iterable[str]
) -> Iterator[Problem]:
    """Yield what blocks a home, given its logs, their problems by path, and its `loose_logs`."""
    for stray in sorted(_with_other_compression(logs).values()):
        yield problem(
            "home_blocked",
            "Harness {release} cannot list, resume or start any session here: {path} is not compressed the way the "
            "other logs are. Move it out of the sessions folder.",
            release=faults.RELEASE,
            path=stray,
        )
    for stray in sorted(loose):
        yield problem(
            "home_blocked",
            "Harness {release} cannot list, resume or start any session here: {path} is not in a session's folder. "
            "Move it out of the sessions folder.",
            release=faults.RELEASE,
            path=stray,
        )
    misplaced = {path: each for path, found in problems.items() for each in found if each.code in faults.BLOCKS_LISTING}
    for path, why in sorted(misplaced.items()):
        yield problem(
            "home_unlistable",
            "Harness {release} cannot list the sessions here because of {path}. {why} "
            "Move its folder out of the sessions folder.",
            release=faults.RELEASE,
            path=path,
            why=why,
        )
    for first, second, *_ in _sharing_an_id([log for log in logs if log.path not in misplaced]):
        yield problem(
            "home_unlistable",
            "Harness {release} cannot list the sessions here: {path} and {other} have the same id. "
            "Move one of their folders out of the sessions folder.",
            release=faults.RELEASE,
            path=first,
            other=second,
        )


def conflicts(logs: Sequence[LogFile]) -> dict[str, Problem]:
    """Return the logs, by path, that the harness refuses only because of other logs in their home."""
    found = {path: faults.mixed_compression(Path(stray).name) for path, stray in _with_other_compression(logs).items()}
    for paths in _sharing_an_id(logs):
        for path in paths:
            other = paths[1] if path == paths[0] else paths[0]
            found[path] = faults.duplicate_id(Path(other).parent.parent.name)
    return found


def conflict_of(log: LogFile) -> Problem | None:
    """Return one log's entry in `conflicts`, without looking at every folder of a large home."""
    path = Path(log.path)
    if not is_in_a_home(path):
        return None
    root = path.parents[2]
    with suppress(OSError):
        namesakes = [workspace / path.parent.name for workspace in root.iterdir()]
        folders = dict.fromkeys([*namesakes, *islice(root.glob("*/*/"), _LOGS_SAMPLED)])
        return conflicts(list(_logs_in(folders))).get(log.path)
    return None


def with_conflict(session: Session, conflict: Problem | None) -> Session:
    return replace(session, problems=(*session.problems, conflict)) if conflict else session


def loose_logs(workspace: str) -> list[str]:
    """Return the logs that lie directly in a workspace's folder, as the harness's earliest releases kept them."""
    with suppress(OSError), os.scandir(workspace) as entries:
        return [entry.path for entry in entries if entry.name.endswith((".jsonl", ".jsonl.zstd")) and entry.is_file()]
    return []


def _logs_in(folders: Iterable[Path]) -> Iterator[LogFile]:
    return filter(None, (current_log(str(folder)) for folder in folders))


def _with_other_compression(logs: Sequence[LogFile]) -> dict[str, str]:
    """Return each file of the rarer compression, by its session's log.

    Which of the two the harness is set to cannot be seen from here. Most logs will follow it, and its default is zstd.
    """
    plain = _with_suffix(logs, ".jsonl")
    return plain and min(plain, _with_suffix(logs, ".jsonl.zstd"), key=len)


def _with_suffix(logs: Sequence[LogFile], suffix: str) -> dict[str, str]:
    return {log.path: path for log in logs for path in (log.path, log.twin) if path.endswith(suffix)}


def _sharing_an_id(logs: Sequence[LogFile]) -> list[list[str]]:
    by_folder_name: dict[str, list[str]] = defaultdict(list)
    for log in logs:
        if log.path.endswith((".jsonl", ".jsonl.zstd")):
            by_folder_name[log.path.rsplit(os.sep, 2)[1]].append(log.path)
    return sorted(sorted(paths) for paths in by_folder_name.values() if len(paths) > 1)
