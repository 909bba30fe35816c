"""How a module declares what it answers. Handlers are plain functions, which may block."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from siteseek.web.parameters import Parameter
from siteseek.web.service import Service

Handler = Callable[[Service, Request], Response]


class Kind(Enum):
    """It decides who may ask, which queue the request joins, and which process answers it."""

    SEARCH = auto()
    HEAVY_SEARCH = auto()  # no route has it: a search is one by its query
    READ = auto()  # whole texts, for whoever may search
    PLAIN = auto()  # reads no database
    REPORT = auto()
    CONTROL = auto()
    WATCH = auto()  # waits for another site, which must not hold up a click on Stop

    @property
    def is_public(self) -> bool:
        return self in (Kind.SEARCH, Kind.READ, Kind.PLAIN)


@dataclass(frozen=True)
class Endpoint:
    method: str
    path: str
    kind: Kind
    handler: Handler
    parameters: tuple[Parameter[Any], ...] = ()
    returns: Any = None  # the type of the JSON, for OpenAPI


class Routes(list[Endpoint]):
    def get(
        self, path: str, kind: Kind, *parameters: Parameter[Any], returns: Any = None
    ) -> Callable[[Handler], Handler]:
        return self._adder("GET", path, kind, parameters, returns)

    def post(
        self, path: str, kind: Kind, *parameters: Parameter[Any], returns: Any = None
    ) -> Callable[[Handler], Handler]:
        return self._adder("POST", path, kind, parameters, returns)

    def _adder(
        self, method: str, path: str, kind: Kind, parameters: tuple[Parameter[Any], ...], returns: Any
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, kind, handler, parameters, returns))
            return handler

        return add
