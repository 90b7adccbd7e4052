"""Sends one service's requests with libcurl, which takes half the processor time of aiohttp."""

import os
import ssl
import sys
from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import NamedTuple, cast

import pycurl
from anyio import CapacityLimiter, to_thread
from yarl import URL

from bothways.network import ca_bundle, proxy_for, with_named_certificates

_LONGEST_MILLISECONDS = 2**31 - 1
# Servers and firewalls drop idle connections, some of them without a word.
_IDLE_SECONDS = 15


class Answer(NamedTuple):
    status: int
    header_lines: list[bytes]
    body: bytearray

    @property
    def headers(self) -> dict[str, str]:
        """By their names in lower case."""
        fields = (line.decode("latin-1").partition(":") for line in self.header_lines)
        return {name.lower(): value.strip() for name, _, value in fields}


class TransferError(Exception):
    """No whole answer came. `code` is one of libcurl's, and `proxy_status` is the answer to CONNECT, if any."""

    def __init__(self, code: int, message: str, proxy_status: int) -> None:
        super().__init__(message)
        self.code = code
        self.proxy_status = proxy_status


class Connections:
    """No redirect is followed, no cookie is kept, and a proxy's CONNECT gets none of the headers."""

    def __init__(self, base_url: str, headers: Mapping[str, str], timeout: float, max_bytes: int) -> None:
        proxy = URL(proxy_for(base_url) or "")
        self._options: dict[int, object] = {
            # An empty Expect spares a round trip before each large body.
            pycurl.HTTPHEADER: [*(f"{name}: {value}" for name, value in headers.items()), "Expect:"],
            pycurl.USERAGENT: "bothways",
            pycurl.ACCEPT_ENCODING: "gzip, deflate",
            # Over HTTP/2, all calls would share one connection, and fail together.
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.TIMEOUT_MS: min(ceil(timeout * 1000), _LONGEST_MILLISECONDS),
            pycurl.MAXAGE_CONN: _IDLE_SECONDS,
            pycurl.NOSIGNAL: 1,
            # Even where they are empty, these keep libcurl from reading the variables by rules of its own.
            pycurl.PROXY: str(proxy),
            pycurl.PROXYPORT: proxy.port or 0,
            pycurl.NOPROXY: "",
        }
        if "https" in (URL(base_url).scheme, proxy.scheme):
            self._options |= _trust()
        self._max_bytes = max_bytes
        self._multi = pycurl.AsyncCurlMulti()
        # The default keeps four connections for each request in flight, and closes them in every lull.
        self._multi.setopt(pycurl.M_MAXCONNECTS, 2**16)
        self._idle: list[pycurl.Curl] = []

    async def close(self) -> None:
        await self._multi.aclose()
        self._idle.clear()

    async def send(self, method: str, url: str, data: bytes) -> Answer:
        """An answer past `max_bytes`, once decompressed, fails with `E_WRITE_ERROR`."""
        header_lines: list[bytes] = []
        body = bytearray()

        def keep(piece: bytes) -> int:
            body.extend(piece)
            return len(piece) if len(body) <= self._max_bytes else 0

        # libcurl would send it again if a kept connection died, though the server may have acted on it.
        sendings = iter([pycurl.PREREQFUNC_OK] * (2 if method == "GET" else 1))

        curl = self._idle.pop() if self._idle else self._new_handle()
        curl.setopt(pycurl.URL, url)
        curl.setopt(*((pycurl.HTTPGET, 1) if method == "GET" else (pycurl.POSTFIELDS, data)))
        curl.setopt(pycurl.CUSTOMREQUEST, method)
        curl.setopt(pycurl.HEADERFUNCTION, header_lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, keep)
        curl.setopt(pycurl.PREREQFUNCTION, lambda *_: next(sendings, pycurl.PREREQFUNC_ABORT))
        try:
            if sys.platform == "win32":
                # Its event loop cannot watch libcurl's sockets.
                await to_thread.run_sync(curl.perform, abandon_on_cancel=True, limiter=CapacityLimiter(1))
            else:
                await self._multi.add_handle(curl)
        except pycurl.error as error:
            code, message = cast(tuple[int, str], error.args)
            raise TransferError(code, message, curl.getinfo(pycurl.HTTP_CONNECTCODE)) from None
        self._idle.append(curl)
        return Answer(curl.getinfo(pycurl.RESPONSE_CODE), header_lines, body)

    def _new_handle(self) -> pycurl.Curl:
        curl = pycurl.Curl()
        for option, value in self._options.items():
            curl.setopt(option, value)
        return curl


def _trust() -> dict[int, object]:
    """The certificates that the user named, those that Python finds by itself, and the system's own."""
    usual = ssl.get_default_verify_paths()
    file: str | None = usual.cafile
    folder: str | None = usual.capath
    if named := ca_bundle():
        # Only for its clear error if they cannot be read.
        with_named_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        file, folder = (file, named) if Path(named).is_dir() else (named, folder)
    elif file and usual.openssl_capath_env not in os.environ:
        # The usual folder repeats the file, and with a folder libcurl reads the file again for each connection.
        folder = None
    places = {
        pycurl.CAINFO: file,
        pycurl.PROXY_CAINFO: file,
        pycurl.CAPATH: folder,
        pycurl.PROXY_CAPATH: folder,
    }
    native = dict.fromkeys((pycurl.SSL_OPTIONS, pycurl.PROXY_SSL_OPTIONS), pycurl.SSLOPT_NATIVE_CA)
    return {**native, **{option: os.fsencode(place) for option, place in places.items() if place}}
