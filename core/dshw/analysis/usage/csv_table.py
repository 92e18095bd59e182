"""Records as CSV that a spreadsheet opens without running any of it."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO

from dshw.base.text import clean
from dshw.redaction import Redactor

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def csv_text(columns: Sequence[str], records: Iterable[Mapping[str, object]], redactor: Redactor) -> str:
    """What is unknown is an empty cell. Fields that are not among `columns` are left out."""
    text = StringIO()
    # With every text in quotes, a spreadsheet that splits at semicolons finds no new cell inside one.
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows([_cell(record[column], redactor) for column in columns] for record in records)
    return text.getvalue()


def _cell(value: object, redactor: Redactor) -> object:
    if not isinstance(value, str):
        return value
    text = clean(redactor.cut(value))
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
