"""The checks, given what the real KoboldCpp said and logged."""

import json

import pytest

from dshw.kobold import checks, kcpps
from dshw.kobold.api import Info
from dshw.kobold.log import Log
from dshw.llm.errors import ModelError
from dshw.redaction import Redactor


@pytest.mark.parametrize(
    ("name", "counted", "max_tokens", "images", "code"),
    [
        ("chat_plain", 16, 24, 0, None),
        ("chat_fits_small_max_tokens", 174, 24, 0, None),
        ("chat_max_tokens_eats_prompt", 174, 410, 0, "CONTEXT_WINDOW_EXCEEDED"),
        ("chat_overlong_prompt", 400, 24, 0, "CONTEXT_WINDOW_EXCEEDED"),  # even if we had counted too few
        ("vision_ocr", 18, 24, 1, None),
        ("vision_ocr_jinja", 18, 24, 1, None),
        ("vision_webp", 18, 24, 1, "image_dropped"),
        ("vision_corrupt_image", 18, 24, 1, "image_dropped"),
        ("vision_http_url_ignored", 18, 24, 1, "image_dropped"),
        ("chat_image_without_mmproj", 16, 24, 1, "image_dropped"),
    ],
)
def test_real_answers_are_told_apart_by_their_token_counts(corpus, name, counted, max_tokens, images, code):
    read = json.loads((corpus / f"koboldcpp/http/{name}.json").read_text())["body"]["usage"]["prompt_tokens"]
    try:
        checks.check_prompt_was_read(read, counted, max_tokens, images, Info("koboldcpp", "m", 512))
        found = None
    except ModelError as error:
        found = error.code
    assert found == code


def test_each_real_failure_to_start_is_recognised(corpus):
    cases = json.loads((corpus / "koboldcpp/process/start_failures.json").read_text())["cases"]
    logs = {name: Log(corpus / "koboldcpp" / case["log"], Redactor()) for name, case in cases.items()}
    assert {name: log.why_it_did_not_start(cases[name]["exit_code"], 1).code for name, log in logs.items()} == {
        "bad_model_path": "model_not_found",
        "bad_mmproj_path": "model_not_found",
        "truncated_model": "bad_model",
        "not_a_gguf": "bad_model",
        "missing_config": "bad_kcpps",
        "malformed_config": "bad_kcpps",
        "no_model_given": "no_model",
        "port_in_use": "port_in_use",
    }


def test_real_logs(corpus):
    def log(name):
        return Log(corpus / f"koboldcpp/logs/{name}.txt", Redactor())

    assert "example-key" in log("startup_with_password").path.read_text()
    assert "example-key" not in "".join(log("startup_with_password").tail())
    assert log("generation_unbuffered").tail()[1:3] == [
        "Processing Prompt (16 / 16 tokens)",
        "Generating (8 / 8 tokens)",
    ]
    assert [warning.code for warning in log("startup_vision").warnings()] == ["unknown_template"]
    assert log("startup").warnings() == []


def test_a_file_that_koboldcpp_exported_gives_no_warning(corpus):
    values = kcpps.read(corpus / "koboldcpp/config/exported.kcpps")
    assert kcpps.model_file(values).endswith("smollm2-135m.gguf")
    assert list(kcpps.warnings(values)) == []
    assert len(list(kcpps.warnings(values | {"rpcmode": "host", "mmproj": "https://example.org/m.gguf"}))) == 2
