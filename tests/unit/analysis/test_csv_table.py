import csv
from io import StringIO

from dshw.analysis.usage.csv_table import csv_text
from dshw.redaction import MASK, Redactor


def test_cells_stay_text_and_unknown_stays_empty():
    cells = {
        "=1+1": "'=1+1",
        "\t@SUM(A1)": "'    @SUM(A1)",
        "-2+3": "'-2+3",
        'a;=b,"c"\r\n数据': 'a;=b,"c"\n数据',
        "half \ud83d\x1b": "half \ufffd␛",
        "use sk-Zq8x3Lm9Vt": f"use {MASK}",
    }
    records = [{"key": key, "tokens": 7, "usd": None, "other": 1} for key in cells]
    text = csv_text(["key", "tokens", "usd"], records, Redactor()).encode().decode()
    assert list(csv.reader(StringIO(text))) == [["key", "tokens", "usd"], *([cell, "7", ""] for cell in cells.values())]
