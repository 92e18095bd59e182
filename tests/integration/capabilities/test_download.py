import huggingface_hub
import pytest
from huggingface_hub import constants

from dshw.capabilities.search.model import download_model


@pytest.mark.parametrize("mirror", ["", "http://127.0.0.1:1"])
def test_a_mirror_is_not_bypassed_by_xet(monkeypatch, mirror):
    without_xet = set()
    monkeypatch.setenv("HF_ENDPOINT", mirror)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *_, **__: without_xet.add(constants.HF_HUB_DISABLE_XET)
    )
    download_model()
    assert without_xet == {bool(mirror)}
