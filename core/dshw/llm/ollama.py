"""What Ollama says of its models, beside its OpenAI-compatible endpoints."""

import re
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

if TYPE_CHECKING:
    from dshw.llm.client import Client


class _Loaded(Struct):
    name: str
    context_length: int | None = None


class _Running(Struct):
    models: list[_Loaded] | None


class Card(Struct):
    capabilities: list[str] | None = None
    model_info: dict[str, Any] | None = None
    options: str | None = field(default=None, name="parameters")

    @property
    def context(self) -> int | None:
        """The context that the model's own file sets, if it does."""
        found = re.search(r"^num_ctx\s+(\d+)", self.options or "", re.MULTILINE)
        return int(found[1]) if found else None

    @property
    def vision(self) -> bool | None:
        return "vision" in self.capabilities if self.capabilities else None

    @property
    def parameters(self) -> int | None:
        count = (self.model_info or {}).get("general.parameter_count")
        return count if isinstance(count, int) else None


async def card(client: "Client", model: str) -> Card:
    return await client.offered("/api/show", Card, {"model": model}) or Card()


async def contexts(client: "Client") -> dict[str, int | None] | None:
    """Return the context of each loaded model by its `full_name`, or None if the server is not Ollama."""
    running = await client.offered("/api/ps", _Running)
    return None if running is None else {full_name(each.name): each.context_length for each in running.models or ()}


def full_name(model: str) -> str:
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest").lower()
