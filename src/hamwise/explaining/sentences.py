"""The two or three sentences that an explanation opens with."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hamwise.evidence.origin import origin_of
from hamwise.labels import Label
from hamwise.mail import Reading
from hamwise.mail.authentication import Authentication
from hamwise.model.personal import SHARED
from hamwise.model.scoring import COPY, NAME, PASSAGE, STARTER
from hamwise.verdict import Explanation, Factor

_KINDS = {"ham": "good mail", "spam": "spam"}
_NEGLIGIBLE = 0.05
"""Beside the strongest factor that points the same way."""
_LONGEST_ADDRESS = 100
_NO_SPAM = "No spam has been taught yet, so its words could only be compared with public spam."
_DOUBTED = "it looks like spam, but "


class Circumstances(NamedTuple):
    """What is known of a message, apart from its score."""

    reading: Reading
    record: tuple[int, int]
    """The sender's hams and spams, among the lessons that the caller may know of."""
    teacher: str
    """Who gave those lessons, as a sentence begins: "You have taught"."""
    recipient: str
    """Whose mail it is, with a verb: "you have"."""
    is_from_correspondent: bool
    taught_as: Label | None
    passage: str
    by_cutoffs: bool
    """Whether the chance alone settled the label."""


def sentences(told: Explanation, factors: Sequence[Factor], known: Circumstances) -> list[str]:
    """`told` lacks them as yet, and `factors` is all of them."""
    sender, why = _about_sender(told, known), _why(told, known)
    if not told.parts:
        return [why]
    signs = _signs(told, factors, known)
    # Where the signs did not settle it, what did must be read before them.
    is_overruled = not known.by_cutoffs and not told.verdict.reason.startswith(_DOUBTED)
    ordered = (why, sender, signs) if is_overruled else (sender, signs, why)
    return [sentence for sentence in ordered if sentence]


def _about_sender(told: Explanation, known: Circumstances) -> str:
    origin, clauses = origin_of(known.reading), []
    if known.reading.kind != "mail":
        clauses.append("It is not an email, so there is no sender to go by")
    elif not origin.address:
        hidden = "It came through a mailing list that hides the sender's address"
        clauses.append(
            hidden if known.reading.sender and origin.mailing_list else "It has no sender"
        )
    else:
        clauses.append(_record(origin.address, known))
        if known.is_from_correspondent and "written to" not in told.verdict.reason:
            clauses.append(f"{known.recipient} written to that address")
        if origin.authentication == Authentication.FAILED:
            clauses.append("this one failed the check of its sender, so the address may be forged")
        elif NAME in told.parts:
            clauses.append("it uses the name of a sender who is known at another address")
    if known.taught_as:
        clauses.append(f"this very message was taught as {_KINDS[known.taught_as]}")
    return "; ".join(clauses) + "."


def _record(address: str, known: Circumstances) -> str:
    hams, spams = known.record
    counts = [
        f"{count:,} {kind} message{'s' * (count != 1)}"
        for count, kind in ((hams, "good"), (spams, "spam"))
        if count
    ]
    if len(counts) == 1:
        counts.append("no spam" if hams else "no good mail")
    shown = address if len(address) <= _LONGEST_ADDRESS else f"{address[:_LONGEST_ADDRESS]}…"
    if not counts:
        return f"{known.teacher} nothing yet about the sender, {shown}"
    return f"{known.teacher} {' and '.join(counts)} from {shown}"


def _signs(told: Explanation, factors: Sequence[Factor], known: Circumstances) -> str:
    verdict, parts = told.verdict, told.parts
    if COPY in parts:
        return "It is nearly the same as a message that was taught as spam."
    if PASSAGE in parts and verdict.label != "ham" and known.passage:
        return (
            f"Read on its own, the passage that begins “{known.passage.strip()}” looks like spam."
        )
    is_mixed = known.by_cutoffs and verdict.label == "unsure"
    is_doubted = verdict.reason.startswith(_DOUBTED)
    is_spam = verdict.label == "spam" if known.by_cutoffs else is_doubted or verdict.log_odds > 0
    sign, kind = (1, "spam") if is_spam else (-1, "good mail")
    opening = "It looks" if known.by_cutoffs or is_doubted else "Otherwise it looks more"
    own, shared = sum(factor.contribution for factor in factors), parts.get(SHARED)
    if shared is not None and (abs(shared) >= abs(own) if is_mixed else sign * (shared - own) >= 0):
        private = "the lessons that all users share, which are private"
        if is_mixed:
            return f"Its chance of spam comes mostly from {private}."
        said = f"{opening} like {kind}, mostly by {private}"
        named = _named(factors, sign, 3) if sign * own > 0 else ""
        return f"{said}; your own lessons agree, because of {named}." if named else f"{said}."
    if is_mixed:
        sides = ("spam", _named(factors, 1, 2)), ("good mail", _named(factors, -1, 2))
        said = "; and like ".join(f"{kind} because of {named}" for kind, named in sides if named)
        return said and f"It looks like {said}."
    named = _named(factors, sign, 3)
    if is_doubted:
        return named and f"Its signs of spam include {named}."
    if not is_spam and own >= 0:
        return "Its signs of spam are too few to count against it."
    return named and f"{opening} like {kind} because of {named}."


def _named(factors: Sequence[Factor], sign: int, most: int) -> str:
    """The strongest words and links that way, and the strongest other thing, if they matter."""
    side = [factor for factor in factors if sign * factor.contribution > 0]
    seen = [factor for factor in side if factor.kind != "other"][:most]
    other = [factor for factor in side if factor.kind == "other"][:1]
    names = [str(one) for one in seen if one.contribution / side[0].contribution >= _NEGLIGIBLE]
    listed = " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
    if not other or (names and abs(other[0].contribution) < abs(seen[len(names) - 1].contribution)):
        return listed
    ranked = (other[0], listed) if other[0] is side[0] else (listed, other[0])
    return ", along with ".join(str(one) for one in ranked if one)


def _why(told: Explanation, known: Circumstances) -> str:
    label = told.verdict.label
    reason = told.verdict.reason.replace("you have written", f"{known.recipient} written")
    if known.by_cutoffs and label != "unsure":
        return _NO_SPAM if told.parts.keys() == {STARTER} else ""
    if known.by_cutoffs:
        few = re.search("it has learned only [^,]*", reason)
        lack = f", and {_plainly(few[0])}" if few else ""
        teach = "more mail like it" if known.taught_as else "this message as spam or as good mail"
        return f"hamwise is unsure because the signs are weak or mixed{lack}; teach it {teach}."
    if reason.startswith(_DOUBTED):
        advice = "" if ";" in reason else "; teach it as spam if it is"
        return f"The verdict is unsure: {_plainly(reason)}{advice}."
    despite = ", whatever the chance," if told.parts else ""
    said = reason if "settings" in reason else _plainly(reason)
    return f"The verdict is {label}{despite} because {said}."


def _plainly(reason: str) -> str:
    reason = re.sub(r"\b(\d+) ham\b", r"\1 good messages", reason)
    reason = re.sub(r"\b(\d+) spam\b", r"\1 spam messages", reason)
    reason = re.sub(r"\b(1 \w+ message)s", r"\1", re.sub(r"\bham\b", "good mail", reason))
    return re.sub(r"; teach it (?!as)", "; teach hamwise ", reason)
