"""A sentence-transformers model's prompts, pooling and output layers. Unsupported setups are refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from siteseek.indexer.arrays import Array
from siteseek.indexer.semantic.files import ModelFiles

MODEL_TYPES = ("bert", "xlm-roberta")

# From the tokens' last hidden states to one vector. Several modes are joined end to end.
POOLINGS: dict[str, Callable[[Array], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=range(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}
ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "Identity": lambda vector: vector,
    "Tanh": np.tanh,
    "ReLU": lambda vector: vector.clip(0),
}

# Older configs have a flag for each mode, such as `pooling_mode_cls_token`.
_POOLING_FLAGS = ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken")
_USUAL_MODULES = [{"type": "Transformer", "path": ""}, {"type": "Pooling", "path": "1_Pooling"}]


class Dense(NamedTuple):
    weights_file: str
    activation: str


class Recipe(NamedTuple):
    query_prompt: str
    document_prompt: str
    lowercase: bool
    max_tokens: int | None
    pooling: tuple[str, ...]
    layers: tuple[Dense | None, ...]  # None scales the vector to length 1
    dimensions: int | None  # the vector is truncated to this many components


def read_recipe(files: ModelFiles) -> Recipe:
    """Raises ValueError, with the cause, for a model that we would get wrong."""
    config = files.json("config.json")
    if config.get("model_type") not in MODEL_TYPES or config.get("hidden_act") != "gelu":
        raise ValueError(f"only {' and '.join(MODEL_TYPES)} models with gelu can be used")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("only models with absolute positions can be used")
    model = files.optional_json("config_sentence_transformers.json") or {}
    transformer = files.optional_json("sentence_bert_config.json") or {}
    modules = [
        (module["type"].rpartition(".")[2], module["path"])
        for module in files.optional_json("modules.json") or _USUAL_MODULES
    ]
    kinds = [kind for kind, _ in modules]
    if modules[0] != ("Transformer", "") or kinds[1:2] != ["Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}:
        raise ValueError(
            f"its modules are {', '.join(kinds)}; only a Transformer in its top folder, Pooling, Dense and Normalize "
            "can be used"
        )
    if (similarity := model.get("similarity_fn_name") or "cosine") != "cosine" and kinds[-1] != "Normalize":
        raise ValueError(f"its vectors are compared by {similarity}, and only cosine can be used")
    pooling = files.json(f"{modules[1][1]}/config.json")
    prompts = _prompt(model, "query"), _prompt(model, "document", "passage", "corpus")
    if any(prompts) and not pooling.get("include_prompt", True):
        raise ValueError("its pooling leaves the prompt out, which is not supported")
    return Recipe(
        *prompts,
        lowercase=bool(transformer.get("do_lower_case")),
        max_tokens=transformer.get("max_seq_length"),
        pooling=_pooling_modes(pooling),
        layers=tuple(_dense(files, path) if kind == "Dense" else None for kind, path in modules[2:]),
        dimensions=model.get("truncate_dim"),
    )


def _prompt(model: dict[str, Any], *names: str) -> str:
    prompts = model.get("prompts") or {}
    return next(filter(None, map(prompts.get, [*names, model.get("default_prompt_name")])), "")


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    flagged = [mode for mode, flag in zip(POOLINGS, _POOLING_FLAGS, strict=True) if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if unknown := set(modes) - POOLINGS.keys():
        raise ValueError(f"its pooling mode {min(unknown)} is not supported")
    return modes


def _dense(files: ModelFiles, folder: str) -> Dense:
    config = files.json(f"{folder}/config.json")
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in ACTIVATIONS:
        raise ValueError(f"the activation {activation} of its Dense layer is not supported")
    targets = {config.get(key) or "sentence_embedding" for key in ("module_input_name", "module_output_name")}
    if config.get("use_residual") or targets != {"sentence_embedding"}:
        raise ValueError("only a plain Dense layer over the pooled vector is supported")
    return Dense(f"{folder}/model.safetensors", activation)
