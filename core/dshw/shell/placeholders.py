"""The characters that stand for the parts of a word that cannot be known without running the command."""

UNKNOWN = "\uf8ff"  # any text; a private-use character
SOME = "…"  # a name in a path that stands for some of a folder's entries, such as those that pass a filter


def shown(text: str) -> str:
    """Return `text` with its placeholders written as a person would read them."""
    return text.replace(UNKNOWN, "$?").replace(f"/{SOME}/", "/**/")
