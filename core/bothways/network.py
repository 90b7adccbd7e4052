"""The proxy and the certificates that the usual variables name, alike for judges and platforms."""

import os
import ssl
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from bothways.errors import InputError
from bothways.redact import public_url

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")


def proxy_for(url: str) -> str | None:
    target, proxies = URL(url), getproxies()
    scheme = target.scheme if proxies.get(target.scheme) else "all"
    proxy = proxies.get(scheme, "").strip()
    if not proxy or _is_exempt(target, proxies.get("no", "")):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        if (parsed := URL(proxy)).scheme in ("http", "https") and parsed.host:
            return proxy
    raise InputError(
        f"{scheme.upper()}_PROXY names {public_url(proxy)}, which bothways cannot use. Write it as "
        f"http://USER:PASSWORD@HOST:PORT, with the password percent-encoded, or add {target.host} to NO_PROXY."
    )


def _is_exempt(target: URL, no_proxy: str) -> bool:
    """The standard library matches names and ports. The vendors' SDKs also take networks and `*.`."""
    host = target.host or ""
    for entry in map(str.strip, no_proxy.lower().split(",")):
        if entry == "*" or (entry.startswith("*.") and host.endswith(entry[1:])):
            return True
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
    return bool(proxy_bypass(f"{target.host_subcomponent}:{target.port}"))


def ca_bundle() -> str | None:
    """The file or folder of certificates that the user named."""
    for name in _CA_VARIABLES:
        if path := os.environ.get(name, "").strip():
            if not Path(path).exists():
                raise InputError(f"{name} names {path}, which does not exist. Correct or unset it.")
            return path
    return None


def ssl_context() -> ssl.SSLContext:
    """Trusts the user's certificates, and those that OpenSSL finds by itself."""
    return with_named_certificates(ssl.create_default_context())


def with_named_certificates(context: ssl.SSLContext) -> ssl.SSLContext:
    if path := ca_bundle():
        try:
            context.load_verify_locations(**{"capath" if Path(path).is_dir() else "cafile": path})
        except OSError as error:
            raise InputError(f"{path} cannot be read as certificates: {error}. Name a PEM file.") from None
    return context
