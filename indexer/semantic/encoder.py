"""Text to a vector, by a sentence-transformers model from a folder or the Hugging Face hub."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from siteseek.crawldb.marks import digest_of
from siteseek.indexer.arrays import Array
from siteseek.indexer.semantic.files import ModelFiles
from siteseek.indexer.semantic.graph import encoder_session, product_session
from siteseek.indexer.semantic.matrix import Matrix
from siteseek.indexer.semantic.recipe import ACTIVATIONS, POOLINGS, Dense, read_recipe

# Scales that quantize a unit vector's components to a byte. The sum of two products must not overflow 16 bits.
STORED_SCALE, QUERY_RANGE = 400, 63

_UNRELATED = ("How to bake rye bread", "火星探测器的轨道", "quarterly tax return", "安装打印机驱动")


class Encoder:
    """A thread-safe text encoder. Texts are never batched, so one text's vector does not depend on another."""

    def __init__(self, model: str) -> None:
        self.encode = lru_cache(1024)(self._encode)  # training asks each of its queries hundreds of times
        self.files = files = ModelFiles(model)
        self._recipe = recipe = read_recipe(files)
        config = files.json("config.json")
        self._layers = [_dense_layer(files, layer) if layer else _unit for layer in recipe.layers]
        self._tokenizer = Tokenizer.from_file(str(files.path("tokenizer.json"))).compile()
        with safe_open(files.path("model.safetensors"), "np") as weights:

            def weight(name: str) -> Array:
                return np.asarray(weights.get_tensor(name), np.float32)

            self._words = weights.get_tensor("embeddings.word_embeddings.weight")
            first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
            self._positions = weight("embeddings.position_embeddings.weight")[first:]
            self._positions += weight("embeddings.token_type_embeddings.weight")[0]
            self._session = encoder_session(weight, config, first_only=recipe.pooling == ("cls",))
        dense_files = [layer.weights_file for layer in recipe.layers if layer]
        # The digest covers everything that affects a vector, but not the model's name or location.
        self.digest = digest_of(
            recipe, files.digest_of("config.json", "tokenizer.json", "model.safetensors", *dense_files)
        )
        self._product = product_session()
        # Models differ in the cosine that they give to texts with nothing in common.
        unrelated = np.array([self.encode(text, 32) for text in _UNRELATED])
        self.unrelated_cosine = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def _encode(self, text: str, max_tokens: int) -> Array:
        """A query's vector, of length 1."""
        return self._vector(self._recipe.query_prompt + text, max_tokens)

    def stored(self, text: str, max_tokens: int) -> bytes:
        """A passage's vector, quantized to int8."""
        vector = self._vector(self._recipe.document_prompt + text, max_tokens)
        return bytes((vector * STORED_SCALE).round().clip(-127, 127).astype(np.int8).data)

    def cosines(self, matrix: Matrix, query: Array) -> Array:
        """The query's cosine with each stored vector. Integer arithmetic makes the result identical on every shard."""
        scale = QUERY_RANGE / float(np.abs(query).max() or 1)
        row = ((query * scale).round() + QUERY_RANGE).astype(np.uint8)[None]  # the fast kernel needs it unsigned
        products = [self._product.run(None, {"row": row, "matrix": block})[0][0] for block in matrix.blocks]
        sums = np.concatenate(products) - QUERY_RANGE * matrix.sums
        return np.asarray(sums.astype(np.float32) * np.float32(1 / scale / STORED_SCALE))

    def _vector(self, text: str, max_tokens: int) -> Array:
        recipe = self._recipe
        max_tokens = min(max_tokens, len(self._positions), recipe.max_tokens or max_tokens)
        text = text[: 8 * max_tokens]
        ids = self._tokenizer.encode(text.lower() if recipe.lowercase else text, padding=None, truncation=None).ids
        ids = ids if len(ids) <= max_tokens else [*ids[: max_tokens - 1], ids[-1]]
        embedded = self._words[ids].astype(np.float32) + self._positions[: len(ids)]
        states = self._session.run(None, {"input": embedded[None]})[0][0]
        vector = np.concatenate([POOLINGS[mode](states) for mode in recipe.pooling])
        for layer in self._layers:
            vector = layer(vector)
        return _unit(vector[: recipe.dimensions])


def _dense_layer(files: ModelFiles, layer: Dense) -> Callable[[Array], Array]:
    weights = load_file(files.path(layer.weights_file))
    matrix, bias = weights["linear.weight"], weights.get("linear.bias", 0)
    return lambda vector: ACTIVATIONS[layer.activation](matrix @ vector + bias)


def _unit(vector: Array) -> Array:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)
