"""A per-process cache of each model's encoder, or of the reason why it cannot be loaded."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from siteseek.indexer.semantic.encoder import Encoder

MAX_LOADED = 2

_loading = threading.Lock()
_loaded: dict[str, Encoder | str] = {}


def encoder_of(model: str) -> Encoder | str:
    with _loading:
        if model not in _loaded:
            if len(_loaded) == MAX_LOADED:
                del _loaded[next(iter(_loaded))]
            _loaded[model] = _load(model)
        return _loaded[model]


def current_encoder_of(model: str) -> Encoder | str:
    """Like `encoder_of`, but reloads a model whose files changed or failed to load, as a long-running server must."""
    with _loading:
        if (known := _loaded.get(model)) and (isinstance(known, str) or known.files.have_changed()):
            del _loaded[model]
    return encoder_of(model)


def _load(model: str) -> Encoder | str:
    try:
        from siteseek.indexer.semantic.encoder import Encoder
    except ImportError:
        return "the semantic extra is missing; in siteseek's folder, run `pip install '.[semantic]'`"
    try:
        return Encoder(model)
    except Exception as error:  # the hub's client, the tokenizer and the runtime each have errors of their own
        return f"the model {model} cannot be loaded: {' '.join(str(error).split())[:200]}"
