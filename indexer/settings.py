from dataclasses import dataclass


@dataclass(frozen=True)
class IndexSettings:
    pass
