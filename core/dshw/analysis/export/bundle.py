"""The names by which `Home` still knows an export."""

from dshw.analysis.export.contents import Export, gather

Bundle = Export
__all__ = ["Bundle", "gather"]
