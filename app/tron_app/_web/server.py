"""The server: static files, and a WebSocket for each tab, which keeps its own copy of its game."""

import contextlib
import json
import socket
from collections.abc import Callable

from tron_app._viewer.frames import Json
from tron_app._viewer.page import STATIC
from tron_app._web.menu import Menu
from tron_app._web.session import Session
from tron_env import InputError
from tron_env._util.errors import requires_extra

with requires_extra("web"):
    import uvicorn
    import websockets  # noqa: F401 - uvicorn would miss it only at the first request
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.datastructures import Headers, MutableHeaders
    from starlette.responses import PlainTextResponse
    from starlette.routing import Mount, WebSocketRoute
    from starlette.staticfiles import StaticFiles
    from starlette.types import ASGIApp, Message, Receive, Scope, Send
    from starlette.websockets import WebSocket, WebSocketDisconnect

HOST = "127.0.0.1"
MAX_TABS = 16
MAX_REQUEST_BYTES = 1 << 20
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


def serve(menu: Menu, port: int, on_ready: Callable[[str], object]) -> None:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"--port {port}: {cause}; choose another, or 0 for any free one") from None
    with listener:
        config = uvicorn.Config(
            _own_pages_only(_app(menu)),
            ws="websockets-sansio",
            ws_max_size=MAX_REQUEST_BYTES,
            lifespan="off",
            log_level="warning",
            timeout_graceful_shutdown=2,
        )
        on_ready(f"http://{HOST}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _own_pages_only(app: ASGIApp) -> ASGIApp:
    """Refuse cross-origin requests and DNS rebinding."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_local = host.partition(":")[0] in (HOST, "localhost")
        if is_local and headers.get("origin", f"http://{host}") == f"http://{host}":
            await app(scope, receive, with_policy)
        elif scope["type"] == "websocket":
            await WebSocket(scope, receive, send).close()
        else:
            await PlainTextResponse("This server is for its own page.", 403)(scope, receive, send)

    return guarded


def _app(menu: Menu) -> Starlette:
    sessions = set[Session]()
    choices = menu.to_json()

    async def play(tab: WebSocket) -> None:
        await tab.accept()
        if len(sessions) >= MAX_TABS:
            await tab.send_json(
                {"error": f"{MAX_TABS} tabs are open already; close one and reload"}
            )
            await tab.close()
            return
        sessions.add(session := Session(menu))
        try:
            with contextlib.suppress(WebSocketDisconnect):
                await tab.send_text(json.dumps({"menu": choices}))
                while (message := await tab.receive())["type"] == "websocket.receive":
                    answer = await run_in_threadpool(_answer, session, message.get("text"))
                    await tab.send_text(json.dumps(answer))  # As ASCII, any name can be sent.
        finally:
            sessions.remove(session)
            session.close()

    files = StaticFiles(directory=STATIC, html=True)
    return Starlette(routes=[WebSocketRoute("/game", play), Mount("/", files)])


def _answer(session: Session, text: str | None) -> Json:
    try:
        request = json.loads(text or "")
    except (ValueError, RecursionError):
        return {"error": "the request is not JSON"}
    try:
        return session.answer(request)
    except InputError as error:
        return {"error": str(error)}
