"""Follows the queue of messages, which a copy leaves out: after a hole it could send a prompt a second time."""

from dshw.sessions.dsh.loader.shapes import is_count
from dshw.sessions.dsh.rebuild import messages
from dshw.sessions.dsh.rebuild.fixes import Fixes
from dshw.sessions.dsh.upgrade import Json


class Inbox:
    def __init__(self) -> None:
        self._queues: dict[str, list[object]] = {}  # the ids in each, by its name
        self._unsent: dict[str, Json] = {}  # the user's prompts that have not reached the model, by id

    def splice(self, data: Json) -> None:
        queue, inserted = self._queues.setdefault(str(data.get("target")), []), data.get("inserted")
        start, count = (data[key] if is_count(data.get(key)) else 0 for key in ("start", "removedCount"))
        # Whatever is wrong with these is counted if they are sent, so it is not counted here.
        sound = (
            [messages.mended(each, "user", None, Fixes()) for each in inserted] if isinstance(inserted, list) else []
        )
        if data.get("outcome") == "canceled":
            for id in queue[start : start + count]:
                self._unsent.pop(str(id), None)
        queue[start : start + count] = [message and message["id"] for message in sound]
        self._unsent |= {each["id"]: each for each in sound if each and each["source"]["kind"] == "user"}

    def note_sent(self, message: Json) -> None:
        self._unsent.pop(message["id"], None)

    def forget_taken(self) -> None:
        """At the end of a turn, a prompt that has left the queue but was not sent has been given up."""
        self._unsent = {message["id"]: message for message in self.waiting()}

    def take_lost(self) -> Json | None:
        """Return the oldest prompt that is not known to have been sent."""
        return self._unsent.pop(next(iter(self._unsent))) if self._unsent else None

    def waiting(self) -> list[Json]:
        return [message for id, message in self._unsent.items() if any(id in ids for ids in self._queues.values())]
