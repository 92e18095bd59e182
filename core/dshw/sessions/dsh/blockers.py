"""Finds the files that stop the harness from using a whole home. One stray file is enough."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.sessions import problems as faults
from dshw.sessions.dsh.layout import (
    LogFile,
    current_log,
    folders_in,
    format_of,
    is_in_a_home,
    logs_named,
    workspaces_in,
)
from dshw.sessions.session import Session

_LOGS_SAMPLED = 50


class Stray(Struct, frozen=True):
    """A file or folder that has to leave `sessions/` before the harness can use the home."""

    path: Path
    log: Path  # of the session that it belongs to
    why: Problem

    @property
    def takes_log(self) -> bool:
        """Whether the session goes with it. If not, it is only a file beside the session's log."""
        return self.log.is_relative_to(self.path)


def find_blockers(home: Path) -> list[Problem]:
    """Return what blocks `home`, with the cure for each. Only the start of each log is read."""
    return list(blockers_among(*_survey(home)))


def find_strays(home: Path) -> list[Stray]:
    """Return the least that must be moved to clear `find_blockers`. Of sessions with one id, the latest stays."""
    logs, problems, loose = _survey(home)
    strays = [Stray(Path(path), Path(path), faults.loose_log()) for path in loose]
    for path, (why,) in problems.items():
        if why.code in faults.BLOCKS_LISTING:
            log = Path(path)
            strays.append(Stray(log if why.code == "wrong_file_name" else log.parent, log, why))
    for path, stray in _with_other_compression(logs).items():
        files = sorted(each for each in Path(stray).parent.glob(f"*{Path(stray).suffix}") if _is_log(each))
        strays += [Stray(file, Path(path), faults.mixed_compression(file.name)) for file in files]
    leaving = {str(stray.log) for stray in strays if stray.takes_log}
    modified = {log.path: log.modified_ns for log in logs}
    for paths in _sharing_an_id([log for log in logs if log.path not in leaving]):
        *older, latest = map(Path, sorted(paths, key=modified.__getitem__))
        strays += [Stray(log.parent, log, faults.duplicate_id(latest.parents[1].name)) for log in older]
    by_path = {stray.path: stray for stray in strays}
    return [by_path[path] for path in sorted(by_path) if path.parent not in by_path]


def _survey(home: Path) -> tuple[list[LogFile], dict[str, list[Problem]], list[str]]:
    from dshw.sessions.dsh.loader.header import header_fault  # noqa: PLC0415 - its schemas are slow to build

    logs = list(_logs_in(folders_in(home)))
    problems = {log.path: [fault] for log in logs if (fault := header_fault(Path(log.path)))}
    return logs, problems, [file for workspace in workspaces_in(home) for file in loose_logs(workspace)]


def _is_log(file: Path) -> bool:
    return format_of(file.name) is not None


def blockers_among(
    logs: Sequence[LogFile], problems: Mapping[str, Sequence[Problem]], loose: Iterable[str]
) -> Iterator[Problem]:
    """Yield what blocks a home, given its logs, their problems by path, and its `loose_logs`."""
    for stray in sorted(_with_other_compression(logs).values()):
        yield problem(
            "home_blocked",
            "Harness {release} cannot list, resume or start any session here: {path} is not compressed the way the "
            "other logs are. Move it out of the sessions folder, or run `dshw repair --all`.",
            release=faults.RELEASE,
            path=stray,
        )
    for stray in sorted(loose):
        yield problem(
            "home_blocked",
            "Harness {release} cannot list, resume or start any session here: {path} is not in a session's folder. "
            "Move it out of the sessions folder, or run `dshw repair --all`.",
            release=faults.RELEASE,
            path=stray,
        )
    misplaced = {path: each for path, found in problems.items() for each in found if each.code in faults.BLOCKS_LISTING}
    for path, why in sorted(misplaced.items()):
        yield problem(
            "home_unlistable",
            "Harness {release} cannot list the sessions here because of {path}. {why} "
            "Move its folder out of the sessions folder, or run `dshw repair --all`.",
            release=faults.RELEASE,
            path=path,
            why=faults.cause(why),
        )
    for first, second, *_ in _sharing_an_id([log for log in logs if log.path not in misplaced]):
        yield problem(
            "home_unlistable",
            "Harness {release} cannot list the sessions here: {path} and {other} have the same id. "
            "Move one of their folders out of the sessions folder, or run `dshw repair --all`.",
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
    home = path.parents[3]
    logs = (*logs_named(home, path.parent.name), *_logs_in(islice(folders_in(home), _LOGS_SAMPLED)))
    return conflicts(list({each.path: each for each in logs}.values())).get(log.path)


def with_conflict(session: Session, conflict: Problem | None) -> Session:
    return replace(session, problems=(*session.problems, conflict)) if conflict else session


def loose_logs(workspace: str) -> list[str]:
    """Return the logs that lie directly in a workspace's folder, as the harness's earliest releases kept them."""
    with suppress(OSError), os.scandir(workspace) as entries:
        return [entry.path for entry in entries if entry.name.endswith((".jsonl", ".jsonl.zstd")) and entry.is_file()]
    return []


def _logs_in(folders: Iterable[str]) -> Iterator[LogFile]:
    return filter(None, map(current_log, folders))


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
