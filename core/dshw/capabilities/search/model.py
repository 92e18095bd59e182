"""Where the embedding model is, and how it gets there."""

import os
from importlib.util import find_spec
from pathlib import Path

from dshw.base.errors import DshwError, needs_extra
from dshw.base.paths import cache_dir, config_dir, expand_user
from dshw.settings import Config

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ["config.json", "tokenizer.json", "model.safetensors"]
_EXTRA = ("huggingface_hub", "numpy", "safetensors", "threadpoolctl", "tokenizers")


def model_folder(config: Config) -> Path | None:
    """Return the embedding model's folder, or None if search goes by words alone."""
    settings = config.capabilities
    if not settings.semantic:
        return None
    if settings.model_path:
        _require_extra()
        return config_dir() / expand_user(settings.model_path)
    is_ready = all((_download_folder() / name).exists() for name in _FILES) and all(map(find_spec, _EXTRA))
    return _download_folder() if is_ready else None


def download_model() -> Path:
    _require_extra()
    from huggingface_hub import constants, hf_hub_download  # noqa: PLC0415 (an optional extra)

    if os.environ.get("HF_ENDPOINT"):  # Xet would fetch the large files from Hugging Face itself, past the mirror
        constants.HF_HUB_DISABLE_XET = True
    try:
        for name in _FILES:
            hf_hub_download(MODEL, name, local_dir=_download_folder())
    except Exception as error:  # the client's own, its transport's and the disk's
        raise DshwError(
            "download_failed",
            "Cannot download {model}: {why}. HF_ENDPOINT can name a mirror.",
            model=MODEL,
            why=str(error).partition("\n")[0].rstrip("."),
        ) from error
    return _download_folder()


def _download_folder() -> Path:
    return cache_dir() / "models" / MODEL.partition("/")[2]


def _require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise needs_extra("semantic")
