from dataclasses import dataclass


@dataclass(frozen=True)
class SearchSettings:
    pass
