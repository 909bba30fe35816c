from dataclasses import dataclass


@dataclass(frozen=True)
class ServeSettings:
    pass
