"""The things that a user can change about a fork, as the rows of a form."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from dshw.base.text import encodable
from dshw.fork.plan import Edits
from dshw.fork.site import Site
from dshw_tui.text.i18n import t

Name = Literal["prompt", "arguments", "results", "system", "model", "provider", "profile"]


class ForkField(NamedTuple):
    name: Name
    label: str
    original: str
    call_id: str = ""

    @property
    def is_one_word(self) -> bool:
        return self.name in ("model", "provider", "profile")

    @property
    def language(self) -> str | None:
        return "json" if self.name == "arguments" else None

    def change_in(self, saved: str) -> str | None:
        """Return the new value, or None if only an editor's habits with line ends set it apart from the original."""
        before = encodable(self.original).replace("\r\n", "\n").replace("\r", "\n")
        after = saved.strip() if self.is_one_word else saved if before.endswith("\n") else saved.removesuffix("\n")
        return None if after == before else after


def fields_of(site: Site, profile: str) -> list[ForkField]:
    """Before a whole turn there is no call to change."""
    fields = [ForkField("prompt", t("Prompt") if site.prompt else t("Add a message"), site.prompt)]
    for call in site.calls if site.point.step else ():
        fields.append(ForkField("arguments", t("Arguments of {tool}", tool=call.tool), call.arguments, call.id))
        if call.result is not None:
            fields.append(ForkField("results", t("Result of {tool}", tool=call.tool), call.result, call.id))
    return [
        *fields,
        ForkField("system", t("System prompt"), site.system),
        ForkField("model", t("Model"), site.model),
        ForkField("provider", t("Provider"), site.provider),
        ForkField("profile", t("Profile"), profile),
    ]


def edits_of(changes: Mapping[ForkField, str]) -> Edits:
    single = {field.name: value for field, value in changes.items()}
    return Edits(
        prompt=single.get("prompt"),
        provider=single.get("provider"),
        model=single.get("model"),
        system=single.get("system"),
        arguments={field.call_id: value for field, value in changes.items() if field.name == "arguments"},
        results={field.call_id: value for field, value in changes.items() if field.name == "results"},
    )
