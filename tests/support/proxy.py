"""A real tunnelling proxy and a TLS front, both on loopback, for any loopback stand-in.

with tunnelled(server.url) as network:
    os.environ |= {"HTTPS_PROXY": network.proxy, "SSL_CERT_FILE": network.certificate}
    ...                        # call network.url, which is server.url behind TLS
    assert network.seen        # the requests as the proxy received them, in clear text
"""

import asyncio
import ssl
import subprocess
from base64 import b64encode
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from yarl import URL

from tests.support.loopback import background_loop


@cache
def _certificate():
    folder = TemporaryDirectory()
    certificate, key = (str(Path(folder.name, name)) for name in ("certificate.pem", "key.pem"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*command.split(), *names, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key, folder


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()


async def _join(reader, writer, port):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


class Network:
    def __init__(self, port, login):
        self.certificate = _certificate()[0]
        self.seen = []
        self.url = self.proxy = None
        self._port, self._login = port, login

    async def front(self, reader, writer):
        await _join(reader, writer, self._port)

    async def tunnel(self, reader, writer):
        """Leads only to the front, whatever is asked for."""
        self.seen.append((await reader.readuntil(b"\r\n\r\n")).decode())
        if self._login and b64encode(self._login.encode()).decode() not in self.seen[-1]:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await _join(reader, writer, URL(self.url).port)


@contextmanager
def tunnelled(url, *, login=None):
    """`login` is the USER:PASSWORD that the proxy demands."""
    network = Network(URL(url).port, login)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*_certificate()[:2])
    with background_loop() as run, ExitStack() as servers:

        async def close(server):
            server.close()

        def listen(handler, **options):
            server = run(asyncio.start_server(handler, "127.0.0.1", 0, **options))
            servers.callback(lambda: run(close(server)))
            return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"

        network.url = f"https://{listen(network.front, ssl=context)}"
        network.proxy = f"http://{listen(network.tunnel)}"
        yield network
