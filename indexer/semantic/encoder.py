"""Text to a vector, by a sentence-transformers model from a folder or the Hugging Face hub."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from siteseek.indexer.arrays import Array
from siteseek.indexer.semantic.graph import encoder_session, product_session
from siteseek.indexer.semantic.matrix import Matrix

MODEL_TYPES = ("bert", "xlm-roberta")
# A number of a unit vector, times these, fits in a byte. Their product must not overflow 16 bits when doubled.
STORED_SCALE, QUERY_RANGE = 400, 63

_UNRELATED = ("How to bake rye bread", "火星探测器的轨道", "quarterly tax return", "安装打印机驱动")


class Encoder:
    """Any number of threads may share it. Each text is encoded alone, so its vector depends on no other."""

    def __init__(self, model: str) -> None:
        config = json.loads(_file(model, "config.json").read_bytes())
        if config.get("model_type") not in MODEL_TYPES or config.get("hidden_act") != "gelu":
            raise ValueError(f"only {' and '.join(MODEL_TYPES)} models can be used")
        pooling = json.loads(_file(model, "1_Pooling/config.json").read_bytes())
        self._tokenizer = Tokenizer.from_file(str(_file(model, "tokenizer.json"))).compile()
        with safe_open(_file(model, "model.safetensors"), "np") as weights:

            def weight(name: str) -> Array:
                return np.asarray(weights.get_tensor(name), np.float32)

            self._words = weights.get_tensor("embeddings.word_embeddings.weight")
            first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
            self._positions = weight("embeddings.position_embeddings.weight")[first:]
            self._positions += weight("embeddings.token_type_embeddings.weight")[0]
            self._session = encoder_session(weight, config, first_only=bool(pooling.get("pooling_mode_cls_token")))
        self._product = product_session()
        # Models differ in the cosine that they give to texts with nothing in common.
        unrelated = np.array([self.encode(text, 32) for text in _UNRELATED])
        self.unrelated_cosine = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def encode(self, text: str, max_tokens: int) -> Array:
        """Of length 1."""
        max_tokens = min(max_tokens, len(self._positions))
        ids = self._tokenizer.encode(text[: 8 * max_tokens], padding=None, truncation=None).ids
        ids = ids if len(ids) <= max_tokens else [*ids[: max_tokens - 1], ids[-1]]
        embedded = self._words[ids].astype(np.float32) + self._positions[: len(ids)]
        vector: Array = self._session.run(None, {"input": embedded[None]})[0][0].mean(axis=0)
        return np.asarray(vector / (np.linalg.norm(vector) or 1))

    def stored(self, text: str, max_tokens: int) -> bytes:
        """A byte for each number."""
        return bytes((self.encode(text, max_tokens) * STORED_SCALE).round().clip(-127, 127).astype(np.int8).data)

    def cosines(self, matrix: Matrix, query: Array) -> Array:
        """Whole numbers are summed, so every shard gives the very same for a vector."""
        scale = QUERY_RANGE / float(np.abs(query).max() or 1)
        row = ((query * scale).round() + QUERY_RANGE).astype(np.uint8)[None]  # the quick product takes no sign here
        products = [self._product.run(None, {"row": row, "matrix": block})[0][0] for block in matrix.blocks]
        sums = np.concatenate(products) - QUERY_RANGE * matrix.sums
        return np.asarray(sums.astype(np.float32) * np.float32(1 / scale / STORED_SCALE))


def _file(model: str, name: str) -> Path:
    if Path(model).is_absolute():
        return Path(model, name)
    from huggingface_hub import hf_hub_download

    with suppress(OSError):  # once it is downloaded, a search needs no network, and a new revision changes nothing
        return Path(hf_hub_download(model, name, local_files_only=True))
    return Path(hf_hub_download(model, name))
