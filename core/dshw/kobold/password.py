"""The password that dshw gives a server that it launches. Without one, any web page in a browser could call it."""

import secrets
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from dshw.base.errors import DshwError, reason
from dshw.base.paths import create_private, data_dir
from dshw.llm.endpoint import Endpoint

if TYPE_CHECKING:
    from dshw.kobold.store import ServerStore


def generated_password() -> str:
    """Return the password, made at first use and kept, so that other clients need it only once.

    Call it while editing a launch record, whose lock keeps two processes from making one each.
    """
    path = data_dir() / "kobold" / "password"
    try:
        create_private(path)
        if not (password := path.read_text("utf-8-sig", errors="replace").strip()):
            password = f"sk-{secrets.token_hex(24)}"  # the form of an API key, which redaction knows
            path.write_text(password, "utf-8")
    except OSError as error:
        raise DshwError("start_failed", "Cannot write {path}: {why}", path=str(path), why=reason(error)) from error
    return password


def launched_password(records: "ServerStore") -> str | None:
    """Return the password that was left for the clients of a server, but only while that server of ours runs."""
    with suppress(OSError, DshwError):
        password = records.key_path.read_text("utf-8")
        return password if records.launch().ours else None
    return None


def password_at(endpoint: Endpoint) -> str | None:
    """The same for a client that has only an address, at which there may be any server."""
    if not endpoint.on_this_machine:
        return None
    from dshw.kobold.store import ServerStore  # noqa: PLC0415 - psutil is slow to load

    records = ServerStore.at(endpoint)
    with closing(records.store):
        return launched_password(records)
