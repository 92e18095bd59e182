"""Bytes become text, and stored JSON becomes values, in one place each."""

import pytest

from dshw.base import jsontext
from dshw.base.errors import DshwError
from dshw.base.files import as_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_is_the_same_in_every_unicode_encoding(encoding):
    assert as_text("a: 一\r\n".encode(encoding), "notes", 100) == "a: 一\n"


@pytest.mark.parametrize(("data", "named"), [("深色".encode("gbk"), "UTF-8"), ("一二".encode("utf-16")[:-1], "UTF-16")])
def test_the_error_names_the_encoding_that_was_tried(data, named):
    with pytest.raises(DshwError, match=f"notes is not {named} text"):
        as_text(data, "notes", 100)


def test_json_with_half_a_surrogate_pair_is_read_back_and_still_checked():
    stored = jsontext.dumps(["\ud83d"])
    assert jsontext.decode(stored, tuple[str]) == ("\ud83d",)
    with pytest.raises(ValueError, match="Expected `object`"):
        jsontext.decode(stored, dict[str, str])
