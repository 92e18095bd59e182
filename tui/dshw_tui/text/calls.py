"""A tool call in the few words that a row has room for."""

from dshw.sessions.dsh import tools


def in_workspace(tool: str, detail: str, workspace: str | None) -> str:
    """Name a call's file from the workspace on, or a narrow row would show only the folders above that."""
    known, root = tools.TOOLS.get(tool), (workspace or "").rstrip("/\\")
    if known and known.path and root and detail.startswith((f"{root}/", f"{root}\\")):
        return detail[len(root) + 1 :] or detail
    return detail
