"""The OpenAPI 3.1 description, made from the routes themselves."""

from __future__ import annotations

import dataclasses
import inspect
import types
import typing
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from siteseek.web.routes import Endpoint, Kind

Json = dict[str, Any]

_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}


@dataclasses.dataclass
class ErrorBody:
    error: str


def describe(endpoints: Iterable[Endpoint], root: str) -> Json:
    return {
        "openapi": "3.1.0",
        "info": {"title": "siteseek", "version": version("siteseek")},
        "servers": [{"url": root or "/"}],
        "paths": {endpoint.path: {endpoint.method.lower(): _operation(endpoint)} for endpoint in endpoints},
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(endpoint: Endpoint) -> Json:
    return {
        "operationId": endpoint.handler.__name__,
        "summary": inspect.getdoc(endpoint.handler),
        "parameters": [
            {
                "name": one.name,
                "in": "query",
                "description": one.description,
                "required": one.required,
                "schema": one.schema(),
            }
            for one in endpoint.parameters
        ],
        "responses": {
            "202" if endpoint.kind is Kind.CONTROL else "200": _response("The answer.", endpoint.returns),
            "default": _response("An error, in one sentence.", ErrorBody),
        },
        "security": [] if endpoint.kind.is_public else [{"token": []}],
    }


def _response(description: str, kind: Any) -> Json:
    media_type = {str: "text/plain", bytes: "application/octet-stream"}.get(kind, "application/json")
    return {"description": description, "content": {media_type: {"schema": _schema(kind)}}}


def _schema(kind: Any) -> Json:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        fields = {name: _schema(one) for name, one in typing.get_type_hints(kind).items()}
        return {"type": "object", "properties": fields, "required": list(fields)}
    if origin is types.UnionType:
        return {"anyOf": [_schema(one) for one in arguments]}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(arguments[1])}
    if origin in (list, tuple):
        return {"type": "array", "items": _schema(arguments[0])}
    return {"type": _NAMES[kind]} if kind in _NAMES else {}
