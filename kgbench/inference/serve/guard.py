"""Who may ask. Any page in the user's browser can send requests to loopback, so listening there is not enough."""

import ipaddress
import secrets
from urllib.parse import quote, unquote, urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = [
    # Both of the page's libraries set styles inline. No script but the server's own files can run.
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
        b"form-action 'self'; frame-ancestors 'none'",
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache, private"),
]
_PAGES = ("/", "/docs")  # which a link on another site may open, since that tells the site nothing


class Guard:
    """Without a token, only loopback's names are served: any other may be a site's own, pointed here by its DNS."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        answer = self._own_answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self.app)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        if _is_from_elsewhere(request):
            return JSONResponse({"detail": "Requests from other sites' pages are refused."}, 403)
        if self.token is None:
            if _is_loopback(request.headers.get("host", "")):
                return None
            return JSONResponse(
                {"detail": "This server answers as localhost. For other names, set KGBENCH_TOKEN."}, 403
            )
        cookie = f"kgbench-{(request.scope.get('server') or ('', ''))[1]}"  # cookies do not tell ports apart
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            response = RedirectResponse("./", 303)  # so that the address bar does not keep it
            response.set_cookie(cookie, quote(self.token), httponly=True, samesite="lax")
            return response
        offered = request.headers.get("authorization", "").removeprefix("Bearer "), request.cookies.get(cookie, "")
        if self._is_token(offered[0]) or self._is_token(unquote(offered[1])):
            return None
        detail = "This server needs its token. Open the link that it printed, or send Authorization: Bearer TOKEN."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, text: str) -> bool:
        return self.token is not None and secrets.compare_digest(text.encode(), self.token.encode())


def _is_from_elsewhere(request: Request) -> bool:
    headers = request.headers
    if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
        return True
    is_link = (
        request.method == "GET" and request.scope["path"] in _PAGES and headers.get("sec-fetch-dest") == "document"
    )
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_link


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
