"""Repairs one session or a whole home: drafts each copy, has the harness load the drafts, and publishes them."""

import filecmp
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dshw.base.errors import DshwError, problem
from dshw.base.limits import MIB
from dshw.home import FullHome
from dshw.launcher.resume import ResumeCommand, resume_commands
from dshw.launcher.temporary_home import TemporaryHome, temporary_home
from dshw.repair import drafts
from dshw.repair.faults import faults_of, older_logs
from dshw.repair.outcome import Repair
from dshw.sessions.dsh.blockers import Stray, find_strays
from dshw.sessions.dsh.exports import is_export
from dshw.sessions.logs import Reference, locate, require_home
from dshw.sessions.session import Session, SessionOrigin

Phase = Literal["reading", "checking", "writing"]
Progress = Callable[[Phase, float], None]
"""Called often, with the share done. It may raise to cancel, and each copy is then whole or absent."""

_BATCH_BYTES = 512 * MIB  # of drafts on the disk at once, and so for each start of the harness


@dataclass(frozen=True)
class Repairer:
    """With `dry_run`, nothing is written. With `check`, an installed harness loads each copy before it is written."""

    home: FullHome
    dry_run: bool = False
    check: bool = True
    progress: Progress = lambda phase, share: None

    def one(self, reference: Reference, folder: Path | None = None) -> Repair:
        """Repair a session. With `folder`, the copy works there."""
        source, strays = locate(self.home, reference), self._strays()
        if folder and not folder.is_dir():
            raise DshwError("no_folder", "{path} is not a folder.", path=str(folder))
        sessions = self.home.logged_sessions()  # the index has usually read the log already
        session = next((each for each in sessions if each.folder == source), None) or self._read(source)
        repair = self._diagnosed(session, strays, sessions)
        if not repair.faults and not session.is_live:  # the harness would resume it, but would trim the original
            repair.faults = [each for each in session.problems if each.code == "torn_tail"]
        if not (repair.faults or repair.strays) and self.check:
            self._ask_about_original(repair)
        self._copy([repair], folder and folder.resolve())
        return repair

    def all(self) -> list[Repair]:
        """Repair each session that needs it. A run that is going on is left alone."""
        strays = self._strays()
        sessions = self.home.logged_sessions()
        listed = {session.log for session in sessions}
        sessions += [self._read(log) for log in dict.fromkeys(each.log for each in strays) if str(log) not in listed]
        repairs = [self._diagnosed(each, strays, sessions) for each in sessions if not each.is_live]
        # A session whose workspace is gone still loads, and is usually one that the user has finished with.
        repairs = [each for each in repairs if each.strays or any(it.code != "no_workspace" for it in each.faults)]
        self._copy(repairs, None)
        return repairs

    def resume_commands(self, repair: Repair) -> list[ResumeCommand]:
        """Return the commands that open the copy, or none if there is no copy that the harness would open."""
        with suppress(DshwError):
            if repair.copy_log:
                return resume_commands(self._copy_of(repair), self.home.config.plugins.harness)
        return []

    def _copy_of(self, repair: Repair) -> Session:
        """A copy that has just been written goes on as its source would, which saves reading all of it again."""
        assert repair.copy_id
        assert repair.copy_log
        source = repair.source
        if repair.state != "written" or not source.model:
            return self._read(Path(repair.copy_log).parent)
        return Session(
            id=repair.copy_id,
            log=repair.copy_log,
            status="stopped",
            cwd=repair.cwd,
            parent=source.id,
            kind="fork",
            origin=SessionOrigin(source.id, "repair"),
            preset=source.preset,
            provider=source.provider,
            model=source.model,
        )

    def _read(self, source: Path) -> Session:
        return self.home.watch(source, spans=False).read()

    def _diagnosed(self, session: Session, strays: Sequence[Stray], sessions: Sequence[Session]) -> Repair:
        log = Path(session.log)
        own = [stray for stray in strays if stray.log == log]
        faults = faults_of(session)
        if leaving := next((stray for stray in own if stray.takes_log), None):
            going = {str(stray.log) for stray in strays if stray.takes_log}
            staying = (each.log for each in sessions if each.id == session.id and each.log not in going)
            faults = [] if any(_is_identical(log, other) for other in staying) else faults or [leaving.why]
        if faults and session.partial and not session.turns:  # as when an upgrade dies while converting it
            session = next((older for each in older_logs(log) if (older := self._read(each)).turns), session)
        return Repair(source=session, faults=faults, strays=[] if session.is_live else own)

    def _strays(self) -> list[Stray]:
        require_home(self.home.path)
        if is_export(self.home.path):
            said = "An export is no home to put a copy in. Name the export's path in place of an id."
            raise DshwError("not_a_home", said)
        return find_strays(self.home.path)

    def _copy(self, repairs: list[Repair], folder: Path | None) -> None:
        firsts: dict[str | None, Repair] = {}  # by their copy's id, which logs with the same bytes share
        for repair in (each for each in repairs if each.faults):
            with _failing(repair):
                drafts.name_copy(repair, self.home.path, folder)
                firsts.setdefault(repair.copy_id, repair)
        due = deque(each for each in firsts.values() if each.state != "exists")
        total = len(due)
        while due:
            with temporary_home() as stage:
                batch = self._draft_some(due, total, stage)
                if batch and not self.dry_run:
                    self._publish(batch, stage)
        for twin in repairs:
            if (first := firsts.get(twin.copy_id, twin)) is not twin:
                twin.state = "exists" if first.copy_log else "failed" if first.error else "sound"
                twin.copy_log, twin.error = first.copy_log, first.error

    def _draft_some(self, due: deque[Repair], total: int, stage: TemporaryHome) -> list[Repair]:
        def progress(share: float) -> None:
            self.progress("reading", (total - len(due) - 1 + share) / total)

        batch, size = [], 0
        while due and size < _BATCH_BYTES:
            with _failing(repair := due.popleft()):
                size += drafts.write_draft(repair, stage.path, progress).stat().st_size
                batch.append(repair)
        return batch

    def _publish(self, batch: list[Repair], stage: TemporaryHome) -> None:
        if self.check and (refused := self._check(batch, stage)):
            # The harness has a rule that we do not know. It is least likely to be about the conversation itself.
            for repair, _ in refused:
                with _failing(repair):
                    drafts.write_draft(repair, stage.path, lambda _: self.progress("checking", 0), bare=True)
            for repair, why in self._check([each for each, _ in refused if each.state == "planned"], stage):
                said = "The installed harness refuses the copy too, so it was not written: {why}"
                repair.fail(problem("copy_refused", said, why=why))
        for done, repair in enumerate(batch):
            self.progress("writing", done / len(batch))
            if repair.state == "planned":
                with _failing(repair):
                    drafts.publish(repair, stage.path, self.home.path)

    def _ask_about_original(self, repair: Repair) -> None:
        """We know of no fault, but the harness has the last word."""
        with temporary_home() as stage:
            drafts.stage_original(repair.source, stage.path)
            for _, why in self._check([repair], stage):
                repair.faults = [problem("refused", "The installed harness refuses this session: {why}", why=why)]

    def _check(self, repairs: Sequence[Repair], stage: TemporaryHome) -> list[tuple[Repair, str]]:
        """Return those that the harness refuses, each with its reason, and mark the others."""
        from dshw.repair.loader import refusals  # noqa: PLC0415 - asyncio and psutil are slow to import

        ids = [each.copy_id or each.source.id for each in repairs]
        try:
            reasons = refusals(stage, ids, self.home.config.plugins, lambda: self.progress("checking", 0))
        except DshwError as error:
            for repair in repairs:
                repair.why_unchecked = error.problem
            return []
        for repair, why in zip(repairs, reasons, strict=True):
            repair.checked = why is None
        return [(repair, why) for repair, why in zip(repairs, reasons, strict=True) if why is not None]


def _is_identical(log: Path, other: str) -> bool:
    with suppress(OSError):
        return filecmp.cmp(log, other, shallow=False)
    return False


@contextmanager
def _failing(repair: Repair) -> Iterator[None]:
    """One session's failure does not stop the others."""
    try:
        yield
    except DshwError as error:
        repair.fail(error.problem)
