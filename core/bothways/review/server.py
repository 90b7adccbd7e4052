"""Serves the review page on loopback. A pair is known to the page only by its place in the queue."""

import asyncio
import secrets
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from bothways.errors import InputError
from bothways.review.items import Answer
from bothways.review.queue import Queue

_ADDRESS = "127.0.0.1"
_FILES = {
    "/": ("index.html", "text/html"),
    "/review.css": ("review.css", "text/css"),
    "/review.js": ("review.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Choice(BaseModel):
    # Null takes the label back.
    answer: Answer | None


@dataclass
class Page:
    queue: Queue
    token: str = field(default_factory=secrets.token_urlsafe)
    closed: asyncio.Event = field(default_factory=asyncio.Event)

    def app(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        app.add_routes(web.get(path, _file) for path in _FILES)
        app.router.add_get("/pairs/open", self._resume)
        app.router.add_get(r"/pairs/{index:\d{1,9}}", self._show)
        app.router.add_put(r"/pairs/{index:\d{1,9}}", self._label)
        app.router.add_post("/close", self._close)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port, since a tunnel may change it. Another name is a site that resolves itself to loopback.
        local = request.host.partition(":")[0] in (_ADDRESS, "localhost")
        own = f"http://{request.host}"
        # Browsers leave the origin out only when reading.
        origin = request.headers.get("Origin", own if request.method == "GET" else None)
        token = request.headers.get("X-Token", "")
        known = token.isascii() and secrets.compare_digest(token, self.token)
        if not (local and origin == own and (known or request.path in _FILES)):
            raise web.HTTPForbidden(text="Open the whole link that `bothways review` printed.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    async def _resume(self, request: web.Request) -> web.Response:
        return self._state(self.queue.next_open())

    async def _show(self, request: web.Request) -> web.Response:
        return self._state(min(int(request.match_info["index"]), len(self.queue.items)))

    async def _label(self, request: web.Request) -> web.Response:
        index = int(request.match_info["index"])
        if index >= len(self.queue.items):
            raise web.HTTPNotFound(text="There is no such pair.")
        try:
            answer = _Choice.model_validate_json(await request.read()).answer
            self.queue.record({index: answer}) if answer else self.queue.forget(index)
        except ValidationError:
            raise web.HTTPBadRequest(text="An answer is A, B, TIE or null.") from None
        except sqlite3.OperationalError as error:
            raise web.HTTPServiceUnavailable(
                text=f"The store failed: {error}. Fix that and answer again."
            ) from None
        return self._state(self.queue.next_open(index))

    async def _close(self, request: web.Request) -> web.Response:
        self.closed.set()
        return self._state(len(self.queue.items))

    def _state(self, index: int) -> web.Response:
        """Past the last pair there is only the progress."""
        items, pair = self.queue.items, None
        if index < len(items):
            shown = self.queue.shown(items[index])
            texts = {"task": shown.task, "reference": shown.reference, "a": shown.a, "b": shown.b}
            pair = texts | {"answer": items[index].answer}
        return web.json_response(
            {"index": index, "total": len(items), "left": len(self.queue.unanswered), "pair": pair}
        )


async def serve(queue: Queue, port: int, announce: Callable[[str], None]) -> None:
    """Until the page says that it is done. `announce` gets the link."""
    page = Page(queue)
    runner = web.AppRunner(page.app(), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, port)
        # A browser never sends the part after "#", so the token reaches no log or Referer.
        announce(f"http://{_ADDRESS}:{runner.addresses[0][1]}/#{page.token}")
        await page.closed.wait()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, _ADDRESS, port).start()
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Give another --port, or none."
        ) from None


async def _file(request: web.Request) -> web.Response:
    name, kind = _FILES[request.path]
    return web.Response(text=(files("bothways.review") / "page" / name).read_text("utf-8"), content_type=kind)
