"""The page for a browser that came by a name, or from a site, that the server does not know."""

from starlette.datastructures import Headers
from starlette.responses import HTMLResponse

from hamwise.rendering import templates, theme

# Its style is inside it, since a request for the style sheet might be refused as well.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def wants_a_page(headers: Headers) -> bool:
    return "text/html" in headers.get("accept", "")


def refusal_page(unknown_name: str) -> HTMLResponse:
    """Without a name, the request came from a page of another site."""
    template = templates("hamwise.serve.pages").get_template("refusal.html")
    return HTMLResponse(template.render(theme=theme(), name=unknown_name), 403, _HEADERS)
