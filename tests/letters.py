"""Invented letters that are long enough for the model to be sure of."""

import random
from string import ascii_lowercase

from made_up import text


def words(label, number, count=5):
    """Long enough to go by, and with enough of its own to be no copy of another."""
    chance = random.Random(f"{label}{number}")
    own = ("".join(chance.choices(ascii_lowercase, k=6)) for _ in range(8 * count))
    return " ".join([*(text(label, f"{number}.{part}") for part in range(count)), *own])


def letter(body, sender, *, by="mx.home.example", more="", subject=""):
    subject = subject or " ".join(body.split()[:3])
    return (
        f"Received: from out.post.example ([203.0.113.5]) by {by}\n{more}"
        "Content-Type: text/plain; charset=utf-8\n"
        f"From: {sender}\nTo: robin@home.example\nSubject: {subject}\n\n{body}\n"
    ).encode()


def ham(number, sender=None, **headers):
    return letter(words("ham", number), sender or f"ann@firm{number}.example", **headers)


def spam(number, sender=None, **headers):
    return letter(words("spam", number), sender or f"bob@deal{number}.example", **headers)
