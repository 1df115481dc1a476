"""Only the page that the studio itself gave out may call it."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kanosa.errors import require
from kanosa.story.books import MOST_BYTES

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; "
    "object-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_TOO_LARGE = f"an upload may have at most {MOST_BYTES // 10**6} MB"


class Guard:
    """ASGI middleware that refuses any request with a foreign host or origin, or no token.

    The token starts every path: a cookie would also go to other servers on this computer. It also
    limits the size of uploads, and adds security headers to every response.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, (f"127.0.0.1:{port}", f"localhost:{port}")
        self.prefix = f"/{secrets.token_urlsafe(18)}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, start = Headers(scope=scope), scope["path"][: len(self.prefix) + 1]
        host, left = headers.get("host"), MOST_BYTES
        is_ours = (
            host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        )
        if not (is_ours and secrets.compare_digest(start.encode(), f"{self.prefix}/".encode())):
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})
            advice = "Open the address that kanosa studio printed."
            return await PlainTextResponse(advice, 403)(scope, receive, send)
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return await PlainTextResponse(_TOO_LARGE, 413)(scope, receive, send)

        async def bounded() -> Message:
            nonlocal left
            left -= len((message := await receive()).get("body", b""))
            require(left >= 0, _TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = MutableHeaders(scope=message)
                own.update({name: value for name, value in _HEADERS.items() if name not in own})
            await send(message)

        return await self._app({**scope, "root_path": self.prefix}, bounded, marked)
