"""Who may talk to the server.

The token leads every path. A cookie would also go to other servers on this machine, since cookies ignore ports.
"""

import secrets
from urllib.parse import parse_qs

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 16 << 20
_SAFETY = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SAFETY.items():
                    headers.append(name, value)
            await send(message)

        answer = self._refusal(scope) or self._app
        await answer({**scope, "root_path": f"/{self._token}"}, receive, send_safely)

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if host not in self._hosts:
            return PlainTextResponse("This server only answers as 127.0.0.1 or localhost.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("Other sites may not use this server.", 403)
        if scope["path"] == "/" and self._is_token(
            parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        ):
            return RedirectResponse(f"/{self._token}/")
        if not self._is_token(scope["path"].removeprefix("/").partition("/")[0]):
            return PlainTextResponse("Open the whole address that `pomona app` printed. It is new at each start.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return PlainTextResponse(f"An upload must state its size, and be {MAX_UPLOAD_BYTES >> 20} MB at most.", 413)
        return None
