"""The `semantic` extra: runs a small BERT sentence encoder in NumPy, which spares users two gigabytes of PyTorch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

from dshw.base.errors import DshwError
from dshw.base.text import encodable

Matrix = NDArray[np.float32]

_MOST_TOKENS, _BATCH = 128, 32
_VOCABULARY = "embeddings.word_embeddings.weight"  # four fifths of the file, of which a text needs a few rows


class Encoder:
    def __init__(self, folder: Path) -> None:
        try:
            shape = json.loads((folder / "config.json").read_bytes())
            self._layers, self._heads = shape["num_hidden_layers"], shape["num_attention_heads"]
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            file: Any = safe_open(folder / "model.safetensors", framework="numpy")
            self._vocabulary = file.get_slice(_VOCABULARY)
            self._weights = {name: file.get_tensor(name) for name in set(file.keys()) - {_VOCABULARY}}
        except Exception as error:  # tokenizers raises nothing narrower
            raise DshwError(
                "bad_model", "Cannot load the model in {path}: {why}", path=str(folder), why=str(error)
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)

    def encode(self, texts: Sequence[str]) -> list[Matrix]:
        """Return a unit vector for each text. Texts with as many tokens are batched, so that none needs padding."""
        ids = [self._tokenizer.encode(encodable(text)).ids for text in texts]
        alike: dict[int, list[int]] = {}
        for number, row in enumerate(ids):
            alike.setdefault(len(row), []).append(number)
        vectors: dict[int, Matrix] = {}
        batches = (numbers[at : at + _BATCH] for numbers in alike.values() for at in range(0, len(numbers), _BATCH))
        with threadpool_limits(1):  # on matrices this small, more threads only wait for each other
            for batch in batches:
                vectors.update(zip(batch, self._forward([ids[number] for number in batch]), strict=True))
        return [vectors[number] for number in range(len(texts))]

    def _forward(self, ids: list[list[int]]) -> Matrix:
        x = np.stack([np.concatenate([self._vocabulary[id : id + 1] for id in row]) for row in ids])
        x = x + self._weights["embeddings.position_embeddings.weight"][: x.shape[1]]
        x = self._norm("embeddings", x + self._weights["embeddings.token_type_embeddings.weight"][0])
        for layer in (f"encoder.layer.{number}" for number in range(self._layers)):
            x = self._add(f"{layer}.attention.output", x, self._attend(f"{layer}.attention.self", x))
            x = self._add(f"{layer}.output", x, _gelu(self._linear(f"{layer}.intermediate.dense", x)))
        mean = x.mean(axis=1)
        unit: Matrix = mean / np.linalg.norm(mean, axis=1, keepdims=True)
        return unit

    def _attend(self, name: str, x: Matrix) -> Matrix:
        query, key, value = (
            self._linear(f"{name}.{role}", x).reshape(*x.shape[:2], self._heads, -1).swapaxes(1, 2)
            for role in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Matrix = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def _add(self, name: str, x: Matrix, change: Matrix) -> Matrix:
        return self._norm(name, x + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, x: Matrix) -> Matrix:
        flat: Matrix = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:2], -1)

    def _norm(self, name: str, x: Matrix) -> Matrix:
        standard = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-12)
        scaled: Matrix = standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        return scaled


def _gelu(x: Matrix) -> Matrix:
    """Apply GELU by the usual approximation, since NumPy has no erf."""
    smooth: Matrix = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
    return smooth
