"""The one encoder of each model in a process, or why there is none."""

from __future__ import annotations

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from siteseek.indexer.semantic.encoder import Encoder

_loading = threading.Lock()


def encoder_of(model: str) -> Encoder | str:
    with _loading:
        return _load(model)


@lru_cache(2)
def _load(model: str) -> Encoder | str:
    try:
        from siteseek.indexer.semantic.encoder import Encoder
    except ImportError:
        return "the semantic extra is missing; in siteseek's folder, run `pip install '.[semantic]'`"
    try:
        return Encoder(model)
    except Exception as error:  # the hub's client, the tokenizer and the runtime each have errors of their own
        return f"the model {model} cannot be loaded: {' '.join(str(error).split())[:200]}"
