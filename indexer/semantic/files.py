"""A model's files, from a folder or the Hugging Face hub."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from siteseek.crawldb.marks import digest_of


class ModelFiles:
    """A model's files. The size and mtime of each one read are recorded, to detect a change."""

    def __init__(self, model: str) -> None:
        self._model, self._is_folder = model, Path(model).is_absolute()
        self._root = self._find_root()
        self._read: dict[str, tuple[int, int] | None] = {}

    def path(self, name: str) -> Path:
        if not self._is_folder and not (self._root / name).exists():
            _download(self._model, name, self._root.name)
        self._read[name] = self._stamp(name)
        if not self._read[name]:
            raise FileNotFoundError(f"it has no {name}")
        return self._root / name

    def json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())

    def optional_json(self, name: str) -> Any:
        """The file's JSON, or None if the model has no such file."""
        if not self._is_folder and not (self._root / name).exists():
            self._download_optional(name)
        self._read[name] = self._stamp(name)
        return self.json(name) if self._read[name] else None

    def digest_of(self, *names: str) -> str:
        digests = []
        for name in names:
            with self.path(name).open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digest_of(*digests)

    def have_changed(self) -> bool:
        return self._find_root() != self._root or any(self._stamp(name) != was for name, was in self._read.items())

    def _find_root(self) -> Path:
        """The model's folder.

        For a hub model it is one revision's, named by its commit. Once a revision is cached, the hub is not asked for a
        newer one.
        """
        if self._is_folder:
            return Path(self._model)
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self._model, "config.json")
        return Path(cached if isinstance(cached, str) else _download(self._model, "config.json", None)).parent

    def _download_optional(self, name: str) -> None:
        # Optional files are fetched before the weights, so a fully downloaded model needs no network.
        if not ((self._root / "modules.json").exists() and (self._root / "model.safetensors").exists()):
            try:
                _download(self._model, name, self._root.name)
            except OSError as error:
                # A first download must not go on without a file that merely failed to come.
                if not (_is_absent(error) or (self._root / "model.safetensors").exists()):
                    raise

    def _stamp(self, name: str) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            found = (self._root / name).stat()
            return found.st_size, found.st_mtime_ns
        return None


def _is_absent(error: BaseException) -> bool:
    """A mirror of the hub may answer 403 for a file that it lacks, which the client wraps in another error."""
    responses = (getattr(one, "response", None) for one in (error, error.__cause__))
    return any(response is not None and response.status_code in (403, 404) for response in responses)


def _download(model: str, name: str, revision: str | None) -> str:
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(model, name, revision=revision))
