"""Serves the review page on loopback, to any number of reviewers at once."""

import asyncio
import secrets
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from bothways.errors import InputError
from bothways.report import assets
from bothways.review.desk import Desk
from bothways.review.items import Answer
from bothways.review.queue import Queue
from bothways.review.reviewers import reviewer_named, shown_name

_ADDRESS = "127.0.0.1"
# For each path: the page's file, its content type, and the viewer's files that are served in front of it.
_FILES = {
    "/": ("index.html", "text/html", ()),
    "/review.css": ("review.css", "text/css", assets.VIEWER_STYLE),
    "/review.js": ("review.js", "text/javascript", assets.VIEWER_SCRIPT),
}
_INDEX = r"{index:\d{1,9}}"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Choice(BaseModel):
    # Null takes the label back.
    answer: Answer | None
    replaces: Answer | None = None


@dataclass
class Page:
    queue: Queue
    # Whoever ran the command. Others give their names on the page.
    reviewer: str
    # What the queue holds, in a sentence.
    about: str
    overlap: bool = False
    token: str = field(default_factory=secrets.token_urlsafe)
    closed: asyncio.Event = field(default_factory=asyncio.Event)
    # The pages that are open, each by a random id of its own.
    _visits: set[str] = field(default_factory=set)
    _desks: dict[str, Desk] = field(default_factory=dict)

    def app(self) -> web.Application:
        app = web.Application(middlewares=[self._guard, _explain_failure])
        app.add_routes(web.get(path, _file) for path in _FILES)
        app.router.add_get("/about", self._about)
        app.router.add_get(f"/pairs/{_INDEX}", self._show)
        app.router.add_get("/pairs/open", self._resume)
        app.router.add_get(f"/pairs/after/{_INDEX}", self._skip)
        app.router.add_get(f"/pairs/before/{_INDEX}", self._back)
        app.router.add_put(f"/pairs/{_INDEX}", self._label)
        app.router.add_post("/leave", self._leave)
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

    async def _about(self, request: web.Request) -> web.Response:
        # Offering a second visitor the same name would put two people's labels under it.
        suggested = "" if self._visits else shown_name(self.reviewer)
        self._visits.add(request.headers.get("X-Visit", ""))
        return web.json_response({"run": self.queue.view.run.id, "about": self.about, "reviewer": suggested})

    async def _show(self, request: web.Request) -> web.Response:
        desk = self._desk(request)
        return web.json_response(desk.state(desk.keep(_index(request))))

    async def _resume(self, request: web.Request) -> web.Response:
        desk = self._desk(request)
        return web.json_response(desk.state(desk.resume()))

    async def _skip(self, request: web.Request) -> web.Response:
        desk = self._desk(request)
        return web.json_response(desk.state(desk.skip(_index(request))))

    async def _back(self, request: web.Request) -> web.Response:
        desk = self._desk(request)
        return web.json_response(desk.state(desk.keep(desk.before(_index(request)))))

    async def _label(self, request: web.Request) -> web.Response:
        if (index := _index(request)) >= len(self.queue.items):
            raise web.HTTPNotFound(text="There is no such pair.")
        choice = _Choice.model_validate_json(await request.read())
        desk = self._desk(request)
        desk.label(index, choice.answer, choice.replaces)
        return web.json_response(desk.state(desk.after(index) if choice.answer else desk.keep(index)))

    async def _leave(self, request: web.Request) -> web.Response:
        self._visits.discard(request.headers.get("X-Visit", ""))
        if "X-Reviewer" in request.headers:
            self._desk(request).leave()
        return web.json_response({"others": len(self._visits)})

    async def _close(self, request: web.Request) -> web.Response:
        response = await self._leave(request)
        if not self._visits:
            self.closed.set()
        return response

    def _desk(self, request: web.Request) -> Desk:
        name = request.headers.get("X-Reviewer")
        self.queue.refresh()
        reviewer = self.reviewer if name is None else reviewer_named(unquote(name))
        return self._desks.setdefault(reviewer, Desk(self.queue, reviewer, self.overlap))


def _index(request: web.Request) -> int:
    return int(request.match_info["index"])


@web.middleware
async def _explain_failure(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError:
        raise web.HTTPBadRequest(text="An answer is A, B, TIE or null.") from None
    except InputError as error:
        raise web.HTTPConflict(text=str(error)) from None
    except sqlite3.OperationalError as error:
        raise web.HTTPServiceUnavailable(
            text=f"The store failed: {error}. Fix that and answer again."
        ) from None


async def serve(page: Page, port: int, announce: Callable[[str], None]) -> None:
    """Until the last reviewer finishes. `announce` gets the link."""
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
    name, kind, shared = _FILES[request.path]
    own = (files("bothways.review") / "page" / name).read_text("utf-8")
    return web.Response(text=assets.joined(*shared) + own, content_type=kind)
