"""Only the holder of the link gets in, and only from the app's own page."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_OWN_NAMES = ("127.0.0.1", "localhost")
# Vue compiles its templates in the page, which takes inline script and eval.
_PAGE_POLICY = (
    "default-src 'self' ws://{host}; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
    "object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True)
class Guard:
    """Stands before every request and websocket of `app`.

    The token starts each path. A cookie would not do, as browsers send those to every port.
    """

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if reason := self._refusal(scope["path"], headers):
            refuse = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
            return await refuse(scope, receive, send)
        policy = {"Content-Security-Policy": _PAGE_POLICY.format(host=headers["host"])}

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in (_HEADERS | policy).items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        return await self.app(scope, receive, send_with_policy)

    def _refusal(self, path: str, headers: Headers) -> str | None:
        host = headers.get("host")
        if host not in [f"{name}:{self.port}".removesuffix(":80") for name in _OWN_NAMES]:
            return "Refused: Trilinea answers only to 127.0.0.1 and localhost."
        # An image or a script that another site embeds is fetched with no Origin.
        embedded = (
            headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and headers.get("sec-fetch-dest") != "document"
        )
        if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Refused: this request comes from another site."
        given = path.removeprefix("/").partition("/")[0]
        if not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
            return (
                "Refused: open the whole link that `trilinea app` printed. Each start has its own."
            )
        return None
