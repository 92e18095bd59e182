import pytest

from dshw.base.errors import DshwError
from dshw.base.yaml_hints import read_settings


@pytest.mark.parametrize(
    ("written", "line", "cause"),
    [
        ("commands: [npm publish，twine upload]", 2, "plain commas"),
        ("commands: [“npm publish”]", 2, "straight quotes"),
        ("price: {input: 0,5, output: 1}", 2, "decimal point"),
        ("max_days: 030", 2, "leading zero"),
        (r'exe_path: "C:\temp\new.exe"', 2, "single quotes"),
        (r'exe_path: "C:\Users\me"', 2, "single quotes"),
        (r'redaction: {patterns: ["\bEMP-\d+"]}', 2, "pattern in single quotes"),
        ('redaction:\n  patterns:\n    - ok\n    - "\\bEMP-[0-9]+"', 5, "pattern in single quotes"),
        ("redaction:\n  patterns:\n    - badge #\\d+", 4, "pattern in single quotes"),
        ("redaction:\n  patterns:\n    - pin: \\d+", 4, "pattern in single quotes"),
        ("redaction:\n  patterns:\n    - [0-9]", 4, "pattern in single quotes"),
        ("redaction:\n  patterns:\n    - |\n      EMP-\\d+", 4, "pattern in single quotes"),
        ("theme：light\nglyphs: ascii", 2, "plain colon"),
        ("theme:\xa0light", 2, "plain space"),
        ("kobold:\n\tmodel: x", 3, "Indent"),
        ("theme: [light", 3, "expected"),
    ],
)
def test_a_slip_is_refused_with_its_line_and_cause(tmp_path, written, line, cause):
    (path := tmp_path / "config.yaml").write_text(f"bell: true\n{written}\n", "utf-8")
    with pytest.raises(DshwError, match=f"line {line}: .*{cause}"):
        read_settings(path)


def test_what_only_looks_like_a_slip_is_read_as_written(tmp_path):
    text = "a: {b: 先看，再改}  # [甲，乙]\nc: ['甲，乙', 1,2]\nd: “甲”或“乙”\n" + r"e: ['C:\new', " + r'"C:\\new"]'
    (path := tmp_path / "config.yaml").write_text(text, "utf-16")
    assert read_settings(path) == {
        "a": {"b": "先看，再改"},
        "c": ["甲，乙", 1, 2],
        "d": "“甲”或“乙”",
        "e": [r"C:\new"] * 2,
    }


def test_a_pattern_that_yaml_leaves_whole_is_read(tmp_path):
    written = [r"'\bEMP-\d+'", r'"\\bEMP-\\d+"', r"\bEMP-\d+  # staff", "|-\n      " + r"\bEMP-\d+"]
    (path := tmp_path / "config.yaml").write_text("\n    - ".join(["redaction:\n  patterns:", *written]), "utf-8")
    assert read_settings(path) == {"redaction": {"patterns": [r"\bEMP-\d+"] * 4}}
