"""The trial runs of `attach` and `doctor --prove`. None stands for none having been asked for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dshw_tui.text.i18n import t

if TYPE_CHECKING:
    from dshw.harness.proof import Proof


def proof_facts(proofs: "list[Proof] | None") -> Iterator[tuple[str, str]]:
    """Each with its label."""
    if proofs == []:
        yield t("Proof"), t("could not check: no dsh is on the PATH. Set plugins.harness, and run dshw doctor --prove")
    for proof in proofs or ():
        version = proof.version or proof.harness
        passed = t("harness {version} finished a trial run, guarded and captured", version=version)
        yield t("Proof"), t("harness {version} failed the trial run", version=version) if proof.problem else passed


def proof_records(proofs: "list[Proof] | None") -> list[dict[str, object]] | None:
    if proofs is None:
        return None
    return [{"harness": proof.harness, "version": proof.version, "ok": not proof.problem} for proof in proofs]
