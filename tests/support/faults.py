"""Ways in which a service fails, for any loopback stand-in."""

import asyncio
import random

from aiohttp import web

KINDS = ("hang", "reset", "html", "cut", "429", "500", "503")


class Faults:
    """Add `faults.middleware` to an application; then `faults.inject(kind)` fails a share of its requests."""

    def __init__(self):
        self.kind = None
        self.share = 0.0
        self.injected = 0
        self._random = random.Random(0)

        @web.middleware
        async def middleware(request, handler):
            if self.kind is None or self._random.random() >= self.share:
                return await handler(request)
            self.injected += 1
            return await self._fail(request)

        self.middleware = middleware

    def inject(self, kind, share=1 / 3):
        self.kind, self.share = kind, share

    def heal(self):
        self.kind = None

    async def _fail(self, request):
        kind = self.kind
        await request.read()
        if kind == "hang":
            await asyncio.sleep(60)
        if kind == "html":
            return web.Response(
                text="<html><body>Sign in to the proxy</body></html>", content_type="text/html"
            )
        if kind.isdigit():
            return web.Response(status=int(kind), text="try later", headers={"Retry-After": "0"})
        if kind == "cut":
            request.transport.write(
                b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 999\r\n\r\n{"data": ['
            )
            request.transport.close()
        else:
            request.transport.abort()
        return web.Response()
