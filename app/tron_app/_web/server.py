"""The server: static files, and a WebSocket for each open game, which a worker answers."""

import asyncio
import contextlib
import json
import socket
from collections.abc import AsyncIterator, Callable

from tron_app._templates import STATIC
from tron_app._web.menu import Menu
from tron_app._web.workers import Worker, Workers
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
MAX_GAMES = 16
MAX_REQUEST_BYTES = 1 << 20
_GRACE_SECONDS = 1  # for a game's bots to end, once the page has left it
_DIED = "This game's process ended, perhaps by a bot's crash. See the terminal, or reload to go on."
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


def serve(menu: Menu, port: int, on_ready: Callable[[str], object]) -> None:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"--port {port}: {cause}; choose another, or 0 for any free one") from None
    with listener, contextlib.closing(Workers(menu)) as workers:
        config = uvicorn.Config(
            _own_pages_only(_app(menu, workers)),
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


def _app(menu: Menu, workers: Workers) -> Starlette:
    links = set[WebSocket]()
    greeting = json.dumps({"menu": {"games": menu.games}})  # As ASCII, any name can be sent.

    async def play(link: WebSocket) -> None:
        await link.accept()
        if len(links) >= MAX_GAMES:
            await link.send_json({"error": f"{MAX_GAMES} games are open already; close one's tab"})
            await link.close()
            return
        links.add(link)
        try:
            with contextlib.suppress(WebSocketDisconnect):
                await link.send_text(greeting)
                await _relay(link, workers)
        finally:
            links.remove(link)

    files = StaticFiles(directory=STATIC, html=True)
    return Starlette(routes=[WebSocketRoute("/game", play), Mount("/", files)])


async def _requests(link: WebSocket) -> AsyncIterator[str]:
    while (message := await link.receive())["type"] == "websocket.receive":
        yield message.get("text") or ""


async def _relay(link: WebSocket, workers: Workers) -> None:
    """Until the page leaves. A worker that is then slow to end its game is killed."""
    requests = _requests(link)
    if (request := await anext(requests, None)) is None:
        return
    worker = await run_in_threadpool(workers.take)
    answering = asyncio.create_task(_pass_answers(worker, link))
    try:
        while request is not None:
            await run_in_threadpool(worker.send, request)
            request = await anext(requests, None)
        await run_in_threadpool(worker.send, None)
        await asyncio.wait([answering], timeout=_GRACE_SECONDS)
    finally:
        if answering.done() and answering.result():
            workers.give_back(worker)
        else:
            worker.kill()


async def _pass_answers(worker: Worker, link: WebSocket) -> bool:
    """Returns whether the worker lived to the end of its game."""
    page_may_have_left = contextlib.suppress(WebSocketDisconnect, RuntimeError)
    try:
        while (answer := await run_in_threadpool(worker.receive)) is not None:
            with page_may_have_left:
                await link.send_text(answer)
    except (EOFError, OSError):
        with page_may_have_left:
            await link.close(reason=_DIED)
        return False
    return True
