"""The parts of a message gathered into what is shown, hidden, linked and attached."""

from typing import TYPE_CHECKING

from hamwise.mail import limits
from hamwise.mail.attachments.budget import Budget
from hamwise.mail.attachments.kinds import DOCUMENTS, MARKUP
from hamwise.mail.charsets import decode_declared
from hamwise.mail.headers import header_text
from hamwise.mail.ignored import without_ignored
from hamwise.mail.mime import Part, walk
from hamwise.mail.raw import Mail
from hamwise.mail.reading import Reading, fitted, one_line, storable, without_mbox_quotes

if TYPE_CHECKING:
    from hamwise.mail.html.layout import HtmlReader


_LEAST_SHARE = 200


def read_mail(mail: Mail, *, open_files: bool = True) -> Reading:
    flaws = set(mail.flaws)
    budget = Budget(flaws) if open_files else None
    body = _Body(flaws, budget)
    body.add_all(walk(mail.data, mail.head, mail.body_start, flaws, budget))
    headers, sender, subject = header_text(mail.head, body.charset, flaws)
    return Reading(
        "mail",
        headers,
        sender,
        subject,
        body.text(),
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
    def __init__(self, flaws: set[str], budget: Budget | None) -> None:
        self.hidden: list[str] = []
        self.alternative: list[str] = []
        self.links: list[tuple[str, str]] = []
        self.attachments: list[str] = []
        self.tags: list[str] = []
        self.charset = ""
        self._flaws, self._budget = flaws, budget
        self._own: list[str] = []
        self._attached: list[tuple[str, bool]] = []
        """Each text, and whether it is quoted."""
        self._is_at_attachments = False
        self._quoted_headers: list[str] = []
        self._html_reader: HtmlReader | None = None

    def add_all(self, parts: list[Part]) -> None:
        own: list[Part] = []
        attached: list[Part] = []
        for part in parts:
            if part.name or not part.is_text:
                self.attachments.append(f"{part.type}\t{part.name}")
            if part.is_text:
                self.charset = self.charset or part.charset
            is_attached = self._budget and (part.name or part.kind or part.is_quoted)
            (attached if is_attached else own).append(part)
        # The sender's own parts go first, so that attachments use only the budgets they leave.
        room = limits.MAX_DECODED_BYTES
        if attached:
            room -= min(sum(_text_sizes(attached)), room // 3)
        self._add_parts(own, room)
        if attached:
            self._is_at_attachments = True
            self._add_parts(attached, limits.MAX_DECODED_BYTES - min(sum(_text_sizes(own)), room))
        if self._quoted_headers:
            quoted = fitted("\n".join(self._quoted_headers), limits.MAX_HEADERS, self._flaws)
            self._own.append(without_ignored(quoted))

    def text(self) -> str:
        own, flaws = "\n".join(self._own), self._flaws
        if not self._attached:
            return fitted(own, limits.MAX_TEXT, flaws)
        attached = self._attached
        sizes = [
            len(text) + 1 + 2 * is_quoted * (text.count("\n") + 1) for text, is_quoted in attached
        ]
        own = fitted(own, limits.MAX_TEXT - min(sum(sizes), limits.MIN_ATTACHED_TEXT), flaws)
        share = max(_fair_share(sizes, limits.MAX_TEXT - len(own)), _LEAST_SHARE) - 1
        pieces = [
            (_quoted if is_quoted else fitted)(text, share, flaws) for text, is_quoted in attached
        ]
        if sum(map(len, pieces)) + len(pieces) > limits.MAX_TEXT - len(own):
            ends = (limits.MAX_TEXT - len(own)) // (2 * _LEAST_SHARE)
            pieces = pieces[:ends] + pieces[-ends:]
        return "\n".join(filter(None, [own, *pieces]))

    def _add_parts(self, parts: list[Part], room: int) -> None:
        share = _fair_share(_text_sizes(parts), room) if len(parts) > 1 else room
        for part in parts:
            if part.enclosed:
                if part.kind not in ("tnef", "signed"):
                    self._keep(part, part.enclosed.subject())
            elif not (part.kind in DOCUMENTS and self._add_document(part, share)) and part.is_text:
                self._add_text(part, share)

    def _add_document(self, part: Part, size: int) -> bool:
        """Whether anything was found in it."""
        # Imported late, because few messages need it.
        from hamwise.mail.attachments.opening import document

        assert self._budget
        data = part.file(self._budget) if part.kind == "pdf" else part.content(size, self._flaws)
        found = document(part.kind, data, part.charset, self._budget)
        text = without_mbox_quotes(storable("".join(found.text))).strip()
        # Even among alternatives, a mail program shows an invitation and offers a file.
        part.is_shown = True
        # An invitation often comes twice, as a part and as a file.
        if (text, False) not in self._attached[-1:]:
            self._keep(part, text)
        for html in found.html:
            self._add_html(part, html)
        self.links += ((storable(target), "") for target in found.links)
        return bool(text or found.html)

    def _add_text(self, part: Part, size: int) -> None:
        text = decode_declared(part.content(size, self._flaws), part.charset, self._flaws)
        if part.type == "text/rfc822-headers":
            self._quoted_headers.append(without_mbox_quotes(text))
        elif part.type == "text/html":
            self._add_html(part, text)
        else:
            text = without_mbox_quotes(text)
            if part.parameters.get(b"delsp", b"").lower() == b"yes":
                # RFC 3676 §4.2: these breaks may fall inside a word.
                text = text.replace(" \n", "")
            self._keep(part, text.strip())

    def _add_html(self, part: Part, html: str) -> None:
        if self._html_reader is None:
            # Imported late, because the import takes as long as reading two hundred messages.
            from hamwise.mail.html.layout import HtmlReader

            self._html_reader = HtmlReader(self._flaws)
        layout = self._html_reader.read(html.rstrip())
        self._keep(part, layout.shown_text())
        if (hidden := layout.hidden_text()) is not None:
            (self.hidden if part.is_shown else self.alternative).append(hidden)
        if part.is_shown:
            self.links += layout.links
            self.tags += layout.tags

    def _keep(self, part: Part, text: str) -> None:
        if not text:
            return
        if not part.is_shown:
            self.alternative.append(text)
        elif self._is_at_attachments:
            self._attached.append((text, part.is_quoted))
        else:
            self._own.append(text)


def _text_sizes(parts: list[Part]) -> list[int]:
    return [part.end - part.start for part in parts if part.is_text or part.kind in MARKUP]


def _quoted(text: str, size: int, flaws: set[str]) -> str:
    """Within `size`, and with each line marked as in a reply."""
    marked = "> " + fitted(text, size - 2, flaws).replace("\n", "\n> ")
    if len(marked) <= size:
        return marked
    flaws.add("more text than is kept")
    half = (size - 3) // 2
    return (marked[:half].rstrip("\n> ") or "> ") + "\n> " + marked[-half:].lstrip("\n> ")


def _fair_share(sizes: list[int], budget: int) -> int:
    """The most that any part may take, so that large parts cannot starve small ones."""
    left = budget
    for done, size in enumerate(sorted(sizes)):
        share = left // (len(sizes) - done)
        if size > share:
            return share
        left -= size
    return budget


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
