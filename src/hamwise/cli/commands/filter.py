"""hamwise filter: copy a message from stdin to stdout, with its verdict in headers.

It runs once per delivery, so it imports next to nothing, and only inside the guard that saves
the mail from a broken installation.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from types import SimpleNamespace

# EX_TEMPFAIL in sysexits.h
_TRY_LATER = 75
_CHUNK_BYTES = 1 << 20


def configure(parser: "ArgumentParser") -> None:
    parser.epilog = (
        "Reads one message on standard input and writes it to standard output with X-Hamwise, "
        "X-Spam-Status and, for spam, X-Spam-Flag. On any failure it writes the message "
        f"with no verdict headers and exits {_TRY_LATER}."
    )
    parser.add_argument(
        "--beside",
        action="store_true",
        help="write only X-Hamwise, and leave the X-Spam headers to another filter",
    )


def run(args: "Namespace | SimpleNamespace") -> int:
    raw = b""
    try:
        raw = sys.stdin.buffer.read(_CHUNK_BYTES)
        if len(raw) == _CHUNK_BYTES:
            from hamwise.mail import MAX_MESSAGE_BYTES

            # One byte too many shows that it is over the limit; the rest need not be held.
            raw += sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1 - len(raw))
        stamped = _stamped(raw, args)
    except BaseException as error:
        report(error)
        return give_back(raw, beside=args.beside)
    return 0 if _pass_on(stamped) else _TRY_LATER


def give_back(raw: bytes = b"", verdict_header: str | None = None, *, beside: bool = False) -> int:
    """Write the message whole, and return the status that says it was not classified.

    `raw` is what has been read. Verdict headers that a sender may have forged are left out:
    `verdict_header` if it is given, else those that hamwise would have written.
    """
    try:
        from hamwise.stamp import OWN_HEADERS, VERDICT_HEADERS, stamp

        while b"\n\n" not in raw and b"\n\r\n" not in raw and not sys.stdin.isatty():
            if not (more := sys.stdin.buffer.read(len(raw) + _CHUNK_BYTES)):
                break
            raw += more
        ours = OWN_HEADERS if beside else VERDICT_HEADERS
        raw = stamp(raw, [], replacing=(verdict_header,) if verdict_header else ours)
    except BaseException as error:
        report(error)
    _pass_on(raw)
    return _TRY_LATER


def report(error: BaseException) -> None:
    """Say what went wrong. A failure to do so must not come between the mail and its reader."""
    try:
        from hamwise.cli.terminal import warn_of

        warn_of(error)
    except Exception:
        return


def _stamped(raw: bytes, args: "Namespace | SimpleNamespace") -> bytes:
    from hamwise.client.quick_filter import QuickFilter
    from hamwise.errors import MessageTooLargeError
    from hamwise.stamp import OWN_HEADERS, VERDICT_HEADERS, points, stamp, verdict_headers

    names = OWN_HEADERS if args.beside else VERDICT_HEADERS
    try:
        with QuickFilter(args.store, in_turn=True) as spam_filter:
            score = spam_filter.classify(raw, user=args.user, seen_by="filter")
    except MessageTooLargeError:
        return stamp(raw, [], replacing=names)
    scaled = points(score.log_odds, score.label, score.spam_from)
    headers = verdict_headers(score.label, score.probability, scaled, score.category)
    return stamp(raw, [header for header in headers if header[0] in names], replacing=names)


def _pass_on(start: bytes) -> bool:
    """Write this, then whatever input is left. False if the output may be incomplete."""
    try:
        # A file of its own, so that Python has nothing left to flush, and fail on, at exit.
        with open(os.dup(1), "wb") as output:
            output.write(start)
            while not sys.stdin.isatty() and (more := sys.stdin.buffer.read(_CHUNK_BYTES)):
                output.write(more)
    except BaseException as error:
        report(error)
        return False
    return True
