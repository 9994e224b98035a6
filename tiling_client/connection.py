"""Where the service is, and the way there: its URL, the token, and any proxy."""

import os
from collections.abc import Callable
from typing import NamedTuple, TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx

from tiling_client.compat import is_this_machine

DEFAULT_URL = "http://127.0.0.1:8000"
_CONNECT_SECONDS = 5

_Http = TypeVar("_Http", httpx.Client, httpx.AsyncClient)


class Proxy(NamedTuple):
    """Messages give `source`, the variable's name, as the URL may hold a password."""

    url: str
    source: str


class Connection:
    """Settings that cannot be used raise `ValueError`."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self._base = _base_url(url or os.environ.get("ASCEND_TILING_URL") or DEFAULT_URL)
        self._token = (token or os.environ.get("ASCEND_TILING_TOKEN") or "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise ValueError("the token must be printable ASCII")
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        self._proxy = proxy_for(self._base)
        self._shown = str(self._base.copy_with(userinfo=b"", query=None)).rstrip("/")

    def open(self, client: Callable[..., _Http], transport: Callable[..., object]) -> _Http:
        """Given a transport, httpx leaves alone the proxy variables that do not apply."""
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        route = _through(self._proxy, transport) if self._proxy else transport()
        return client(base_url=self._base, headers=headers, timeout=self._timeout, transport=route)

    def place(self, path: str) -> str:
        """Say where a request goes, for a message."""
        url = f"{self._shown}/{path}"
        return f"{url} (through the proxy in {self._proxy.source})" if self._proxy else url


def _base_url(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise ValueError(f"the service's URL is {url!r}, but must look like {DEFAULT_URL}")
    return base


def proxy_for(base: httpx.URL) -> Proxy | None:
    proxies = getproxies()
    scheme = base.scheme if base.scheme in proxies else "all"
    if scheme not in proxies or is_this_machine(base.host):
        return None
    if proxy_bypass(base.host) or proxy_bypass(base.netloc.decode()):
        return None
    url, variable = proxies[scheme], f"{scheme}_proxy"
    names = (name for name in (variable, variable.upper()) if os.environ.get(name) == url)
    return Proxy(url if "://" in url else f"http://{url}", next(names, "the system's settings"))


def _through(proxy: Proxy, transport: Callable[..., object]) -> object:
    try:
        return transport(proxy=proxy.url)
    except ImportError:
        reason = "SOCKS needs the package httpx[socks]"
    except (ValueError, httpx.InvalidURL):
        reason = "it must look like http://proxy:3128"
    raise ValueError(
        f"the proxy in {proxy.source} cannot be used: {reason}; or name the service in NO_PROXY"
    )
