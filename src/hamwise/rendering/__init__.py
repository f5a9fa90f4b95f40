"""What the report and the review page share: Jinja set up so that text stays text, and a theme."""

import re
from importlib.resources import files

import jinja2
from markupsafe import Markup

from hamwise.percentages import chance, percent

# Controls, the marks that reorder text (and so make "fdp.exe" of "exe.pdf"), undecodable bytes.
_MISLEADING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def templates(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __name__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_plain,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"number": "{:,}".format, "percent": percent, "chance": chance}
    environment.globals["title_of"] = title_of
    return environment


def theme() -> str:
    return files(__name__).joinpath("theme.css").read_text("utf-8")


def title_of(subject: str, text: str) -> str:
    """What to call a message in a list."""
    return " ".join((subject or text)[:200].split()) or "(no subject or text)"


def _plain(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _MISLEADING.sub("", value)
    return value
