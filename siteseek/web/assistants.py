"""MCP's streamable HTTP and llms.txt, for whoever may search.

/mcp is an ordinary handler, so the access check, the limits on a body and the queue are those of every route.
The protocol is stateless and answers in plain JSON, so a client can hold neither a session nor a stream open.
"""

from __future__ import annotations

import asyncio
from functools import cache
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from siteseek.web.routes import Kind, Routes
from siteseek.web.service import Service

if TYPE_CHECKING:
    from mcp.server import MCPServer

routes = Routes()


@routes.get("/llms.txt", Kind.READ)
def llms_txt(service: Service, request: Request) -> Response:
    return PlainTextResponse(service.library.catalogue().llms_txt)


@routes.post("/mcp", Kind.READ)
def mcp(service: Service, request: Request) -> Response:
    return asyncio.run(_answer(_server_of(service), request))


@cache
def _server_of(service: Service) -> MCPServer:
    """The package takes seconds to load, so that waits for the first assistant."""
    try:
        from siteseek.assistants.tools import mcp_server
    except ModuleNotFoundError:
        raise HTTPException(501, "This server lacks the mcp extra; its owner can `pip install '.[mcp]'`.") from None
    return mcp_server(service.search, service.library, is_public=True)


async def _answer(server: MCPServer, request: Request) -> Response:
    import httpx
    from mcp.server.transport_security import TransportSecuritySettings

    already_checked = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # by access.py
    app = server.streamable_http_app(json_response=True, stateless_http=True, transport_security=already_checked)
    inner = httpx.Request("POST", "http://localhost/mcp", headers=request.headers.raw, content=request.state.body)
    async with app.router.lifespan_context(app):
        reply = await httpx.ASGITransport(app).handle_async_request(inner)  # a call in this process
        return Response(await reply.aread(), reply.status_code, reply.headers)
