"""The parts of a message gathered into what is shown, hidden, linked and attached."""

from typing import TYPE_CHECKING

from hamwise.mail import limits
from hamwise.mail.charsets import decode_declared
from hamwise.mail.headers import header_text
from hamwise.mail.ignored import without_ignored
from hamwise.mail.mime import Part, walk
from hamwise.mail.raw import Mail
from hamwise.mail.reading import Reading, fitted, one_line, without_mbox_quotes

if TYPE_CHECKING:
    from hamwise.mail.html.layout import HtmlReader


def read_mail(mail: Mail) -> Reading:
    flaws = set(mail.flaws)
    body = _Body(flaws)
    body.add_all(walk(mail.data, mail.head, mail.body_start, flaws))
    headers, sender, subject = header_text(mail.head, body.charset, flaws)
    return Reading(
        "mail",
        headers,
        sender,
        subject,
        fitted("\n".join(body.shown), limits.MAX_TEXT, flaws),
        _unseen(body.hidden) if body.hidden else "",
        _unseen(body.alternative) if body.alternative else "",
        _link_lines(body.links) if body.links else "",
        _whole_lines(body.attachments, limits.MAX_ATTACHMENTS) if body.attachments else "",
        " ".join(body.tags[: limits.MAX_TAGS])[: 10 * limits.MAX_TAGS] if body.tags else "",
        flaw_lines(flaws),
    )


def flaw_lines(flaws: set[str]) -> str:
    return "\n".join(sorted(flaws)) + "\n" if flaws else ""


class _Body:
    def __init__(self, flaws: set[str]) -> None:
        self.shown: list[str] = []
        self.hidden: list[str] = []
        self.alternative: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.attachments: list[str] = []
        self.tags: list[str] = []
        self.charset = ""
        self._flaws = flaws
        self._quoted_headers: list[str] = []
        self._html_reader: HtmlReader | None = None

    def add_all(self, parts: list[Part]) -> None:
        share = limits.MAX_DECODED_BYTES
        if len(parts) > 1:
            sizes = [part.end - part.start for part in parts if part.is_text]
            if sum(sizes) > share:
                share = _fair_share(sizes, share)
        for part in parts:
            if part.name or not part.is_text:
                self.attachments.append(f"{part.type}\t{part.name}")
            if part.is_text:
                self._add_text(part, share)
            elif part.enclosed:
                self._keep(part, part.enclosed.subject())
        if self._quoted_headers:
            quoted = fitted("\n".join(self._quoted_headers), limits.MAX_HEADERS, self._flaws)
            self.shown.append(without_ignored(quoted))

    def _add_text(self, part: Part, size: int) -> None:
        flaws, charset = self._flaws, part.charset
        self.charset = self.charset or charset
        text = decode_declared(part.content(size, flaws), charset, flaws)
        if part.type == "text/rfc822-headers":
            self._quoted_headers.append(without_mbox_quotes(text))
            return
        if part.type != "text/html":
            text = without_mbox_quotes(text)
            if part.parameters.get(b"delsp", b"").lower() == b"yes":
                # RFC 3676 §4.2: these breaks may fall inside a word.
                text = text.replace(" \n", "")
            self._keep(part, text.strip())
            return
        if self._html_reader is None:
            # Imported late, because the import takes as long as reading two hundred messages.
            from hamwise.mail.html.layout import HtmlReader

            self._html_reader = HtmlReader(flaws)
        layout = self._html_reader.read(text.rstrip())
        self._keep(part, layout.shown_text())
        if (hidden := layout.hidden_text()) is not None:
            (self.hidden if part.is_shown else self.alternative).append(hidden)
        if part.is_shown:
            self.links += layout.links
            self.tags += layout.tags

    def _keep(self, part: Part, text: str) -> None:
        if text:
            (self.shown if part.is_shown else self.alternative).append(text)


def _fair_share(sizes: list[int], budget: int) -> int:
    """The most that any part may take, so that large parts cannot starve small ones."""
    for done, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - done)
        if size > share:
            break
        budget -= size
    return share


def _unseen(pieces: list[str]) -> str:
    return fitted("\n".join(pieces), limits.MAX_UNSEEN_TEXT, set())


def _link_lines(links: list[tuple[str, str]]) -> str:
    lines = [
        # Browsers drop tabs and line ends inside an address.
        "".join(target.split())[: limits.MAX_LINK_TARGET]
        + "\t"
        + one_line(label)[: limits.MAX_LABEL]
        for target, label in dict.fromkeys(links)
    ]
    return _whole_lines(lines, limits.MAX_LINKS)


def _whole_lines(lines: list[str], size: int) -> str:
    text = "\n".join(lines) + "\n"
    if len(text) <= size:
        return text
    half = size // 2
    return text[: text.rfind("\n", 0, half) + 1] + text[text.find("\n", -half) + 1 :]
