"""Invented mail for tests: any number of distinct messages of each kind, the same every time."""

import random
from email.utils import formatdate

_WORDS = {
    "ham": "meeting agenda minutes review patch lunch thursday draft budget garden school report",
    "spam": "winner prize claim pills casino bonus cheap offer million urgent bitcoin discount",
}
_COMMON = "the a you for and to of with this is please your now today we it"
_WRITERS = {"ham": 97, "spam": 7}
_SENDERS = {"ham": "colleague{0}@work{0}.example", "spam": "promo{0}@deals.example"}


def text(label, number):
    chance = random.Random(f"{label}{number}")
    return " ".join(chance.choices(f"{_WORDS[label]} {_COMMON}".split(), k=30))


def mail(label, number, extra=""):
    body = text(label, number)
    return (
        f"From: {_SENDERS[label].format(number % _WRITERS[label])}\n"
        "To: me@home.example\n"
        f"Subject: {' '.join(body.split()[:4])}\n"
        f"Date: {formatdate(1_750_000_000 + 3600 * number)}\n"
        f"Message-ID: <{random.Random(body).getrandbits(64)}@mail.example>\n"
        f"\n{body} {extra}\n"
    ).encode()


def from_regulars(count):
    """Ham from seven colleagues, each of whom writes on many days."""
    return [mail("ham", n % 7 + (n + 1) * _WRITERS["ham"]) for n in range(count)]


def lessons(count, start=0):
    """`count` of each kind, as (message, label) pairs."""
    return [(mail(label, n), label) for n in range(start, start + count) for label in _WORDS]


TOPICS = {
    "Receipts": "order invoice paid total shipped receipt refund parcel tax item",
    "Travel": "flight hotel gate boarding train ticket luggage seat airport visa",
    "Família": "mum birthday cake cousin wedding photos granny dinner baby holiday",
}


def on_topic(topic, number):
    chance = random.Random(f"{topic}{number}")
    return " ".join(chance.choices(f"{TOPICS[topic]} {_COMMON}".split(), k=25))


def mail_on(topic, number):
    return f"From: p{number}@x.example\nSubject: {number}\n\n{on_topic(topic, number)}\n".encode()


def write_folder(folder, messages):
    folder.mkdir(parents=True, exist_ok=True)
    for number, message in enumerate(messages):
        (folder / f"{number:05}.eml").write_bytes(message)
    return folder


def scores(spam_filter):
    """A fingerprint of the model."""
    probes = [message for message, _ in lessons(3) + lessons(3, start=9000)]
    return [verdict.log_odds for verdict in spam_filter.classify_many(probes)]
