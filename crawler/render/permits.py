"""Which of a page's requests may leave the browser: those that only read."""

from __future__ import annotations

import json
import re
from urllib.parse import parse_qsl, urlsplit

from graphql import GraphQLError, OperationDefinitionNode, OperationType, parse

from siteseek.crawler.frontier.tool_views import harmful_link
from siteseek.crawler.render.messages import PageRequest
from siteseek.crawler.settings import CrawlSettings, has_login

_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions"}
_METHOD_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")


def reason_to_refuse(request: PageRequest, settings: CrawlSettings) -> str | None:
    parameters = parse_qsl(urlsplit(request.url).query)
    overrides = [value for name, value in parameters if name == "_method"]
    overrides += [request.headers[name] for name in _METHOD_HEADERS if name in request.headers]
    if {request.method, *map(str.upper, overrides)} - {"GET", "HEAD", "POST"}:
        return "it may write"
    in_body = _graphql_in(request)
    operations = [_operations(text) for text in (*in_body, *(value for name, value in parameters if name == "query"))]
    if any(found - {OperationType.QUERY} for found in operations):
        return "a GraphQL mutation or subscription is never sent"
    if request.method == "POST" or "POST" in map(str.upper, overrides):
        if any(re.search(pattern, request.url) for pattern in settings.allow_post):
            return None
        if not (in_body and all(operations) and _is_only_graphql(request)):
            return "if it only reads, add a pattern for it to allow_post"
    if request.is_code or any(re.search(pattern, request.url) for pattern in settings.allow_views):
        return None
    harm = harmful_link(request.url, is_logged_in=has_login(settings))
    return harm and f"it is {harm}"


def _objects_in(request: PageRequest) -> list[list[tuple[str, object]]]:
    """The body's fields, for each request of a batch.

    They are pairs, not a dict, since a server may read either value of a repeated key.
    """
    text = (request.body or b"").decode(errors="replace")
    if request.headers.get("content-type", "").startswith("application/graphql") and not text.lstrip().startswith('{"'):
        return [[("query", text)]]
    try:
        data = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return [list(parse_qsl(text))]
    return [list(one) if isinstance(one, tuple) else [] for one in (data if isinstance(data, list) else [data])]


def _graphql_in(request: PageRequest) -> list[str]:
    return [str(value) for fields in _objects_in(request) for name, value in fields if name == "query"]


def _is_only_graphql(request: PageRequest) -> bool:
    names = [{name for name, _ in fields} for fields in _objects_in(request)]
    return all("query" in one and one <= _GRAPHQL_KEYS for one in names)


def _operations(text: str) -> set[OperationType]:
    """The types of the GraphQL operations in the text; empty if it is not GraphQL."""
    try:
        definitions = parse(text, no_location=True).definitions
    except (GraphQLError, RecursionError):
        return set()
    return {one.operation for one in definitions if isinstance(one, OperationDefinitionNode)}
