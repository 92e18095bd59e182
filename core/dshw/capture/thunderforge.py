"""Imports the capture folder of ThunderForge, the plugin whose idea this feature is."""

import datetime as dt
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from dshw.base import jsontext
from dshw.base.errors import DshwError, reason
from dshw.base.files import decode_text
from dshw.base.limits import LOG_LINE_BYTES
from dshw.base.text import encodable
from dshw.capture.calls import Json, PendingCall, Response
from dshw.capture.chains import extend
from dshw.capture.joins import steps_by_message
from dshw.capture.redacting import CallRedactor, conclude
from dshw.capture.remasking import Remasker
from dshw.capture.store import CaptureStore
from dshw.capture.stream import Stream
from dshw.secrets.family import FamilySecrets, family_of
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.logs import home_around, session_folders
from dshw.settings import Config

_INDEX = "index.jsonl"
_FOLDER_NAMES = (".", "thunderforge-capture", ".thunderforge-capture")


class Imported(Struct):
    imported: int = 0
    joined: int = 0  # of those, tied to a turn and step
    unjoined: int = 0  # calls of the loop whose log or message was not found
    already_there: int = 0
    torn_lines: int = 0
    missing_files: int = 0
    unreadable_files: int = 0


class _Timing(Struct, rename="camel"):
    ts: Annotated[dt.datetime, Meta(tz=True)]  # when the call ended
    duration_ms: Annotated[float, Meta(ge=0, le=1e9)] = 0
    model: str | None = None


class _File(Struct):
    capture: _Timing
    request: Json
    response: Response
    error: Json | None = None
    deltas: list[Json] | None = None


def import_folder(folder: Path, home: Path, store: CaptureStore, config: Config) -> Imported:
    """Import a capture folder. Logs are looked for in `home`, and then in the home that the folder lies in."""
    folder = next((folder / name for name in _FOLDER_NAMES if (folder / name / _INDEX).is_file()), folder)
    counts, entry_of = Imported(), _converter(config, [folder.resolve().parent, home])
    for name in _listed_files(folder / _INDEX, counts):
        origin = blake2b(jsontext.dumps([store.home, name]), digest_size=16).digest()
        if store.has_imported(origin):
            counts.already_there += 1
            continue
        try:
            entry = entry_of(_read(folder / name))
        except FileNotFoundError:  # ThunderForge deletes old payloads and leaves them in its index
            counts.missing_files += 1
        except (OSError, ValueError, LookupError, TypeError, AttributeError):  # any shape that is not ThunderForge's
            counts.unreadable_files += 1
        else:
            if store.has_captured(entry.call):
                counts.already_there += 1
                continue
            entry.origin = origin
            store.save([entry])
            counts.imported += 1
            counts.joined += entry.call.step is not None
            counts.unjoined += entry.call.step is None and entry.call.purpose == "step"
    store.sweep.run()  # a later file may have shown a secret that an earlier one repeats
    return counts


def _listed_files(index: Path, counts: Imported) -> Iterator[str]:
    try:
        with index.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in filter(str.strip, lines):
                name = None
                with suppress(ValueError, LookupError, TypeError):
                    name = jsontext.loads(line)["file"]
                if isinstance(name, str) and name == Path(name).name:  # so never a file elsewhere
                    yield name
                else:
                    counts.torn_lines += 1
    except OSError as error:
        raise DshwError(
            "not_a_capture", "Cannot read ThunderForge's index {path}: {why}", path=str(index), why=reason(error)
        ) from error


def _read(path: Path) -> _File:
    if path.stat().st_size > LOG_LINE_BYTES:
        raise ValueError("too large")
    return msgspec.convert(jsontext.loads(decode_text(path.read_bytes())), _File)


def _converter(config: Config, homes: list[Path]) -> Callable[[_File], PendingCall]:
    folders = {id: folder for home in homes for folder, id in session_folders(home).items()}
    # Each file repeats the messages of the one before it, and redacting them is most of the work.
    message_part = lru_cache(4096)(lambda call_redactor, text: call_redactor.message(json.loads(text)))
    option_part = lru_cache(64)(lambda call_redactor, name, text: call_redactor.option(name, json.loads(text)))

    @cache
    def family_and_redactor(session: str) -> tuple[FamilySecrets, CallRedactor]:
        family = family_of((session in folders and home_around(folders[session])) or homes[-1], session)
        family.read_logs()
        return family, CallRedactor(config, family.memory)

    @lru_cache(64)
    def remasker_at(call_redactor: CallRedactor, _version: int) -> Remasker:
        return Remasker(call_redactor.redactor.known_only())

    @cache
    def steps_of(session: str | None) -> dict[str, tuple[int, int]]:
        with suppress(OSError):
            if session in folders and (log := current_log(str(folders[session]))):
                return steps_by_message(Path(log.path))
        return {}

    def entry_of(file: _File) -> PendingCall:
        options: Json = {"model": file.capture.model} | file.request
        messages = msgspec.convert(options.pop("messages", []), list[dict[str, Any]])
        ended_ms = round(file.capture.ts.timestamp() * 1000)
        family, call_redactor = family_and_redactor(encodable(str(options.get("sessionId") or "")))
        call = call_redactor.begin(options, ended_ms - round(file.capture.duration_ms), len(messages))
        if call.purpose == "step" and messages:
            call.turn, call.step = steps_of(call.session).get(str(messages[-1].get("id")), (None, None))
        response = _response(file, call_redactor)
        conclude(call, response, ended_ms)
        option_end = extend(
            None, (option_part(call_redactor, key, jsontext.dumps(options[key])) for key in sorted(options))
        )
        message_end = extend(None, (message_part(call_redactor, jsontext.dumps(message)) for message in messages))
        entry = PendingCall(call, option_end, message_end, response)
        if family.memory.version:
            remasker_at(call_redactor, family.memory.version).entry(entry)
        family.sync()
        return entry

    return entry_of


def _response(file: _File, call_redactor: CallRedactor) -> Response:
    given, stream = file.response, Stream()
    stream.add(file.deltas or ())
    streamed = stream.response(call_redactor, ended=True)
    blocks, usage, finish, error = map(call_redactor.value, (given.blocks, given.usage, given.finish, file.error))
    return Response(blocks or streamed.blocks, usage, finish, error, streamed.deltas or None)
