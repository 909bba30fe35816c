"""How text becomes terms."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class IndexSettings:
    stemmer: str = "english"
    dictionary: Path | None = None
    stop_words: Path | None = None
    synonyms: Path | None = None
    semantic: bool = False
    model: str = "ibm-granite/granite-embedding-107m-multilingual"
    model_folder: Path | None = None

    @property
    def model_name(self) -> str:
        return str(self.model_folder.resolve()) if self.model_folder else self.model

    def __post_init__(self) -> None:
        if self.stemmer not in ("english", "none"):
            import Stemmer

            if self.stemmer not in Stemmer.algorithms():
                known = ", ".join(["none", *Stemmer.algorithms()])
                raise ValueError(f'stemmer: "{self.stemmer}" is unknown; choose one of {known}')
