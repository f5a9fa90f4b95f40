"""The situations that people are really in. A balanced replay of a corpus is not how they train.

Each corpus is cut into a past and a future. A situation says what was taught; the filter is then
frozen and shown the future. `accuracy.py` prints the results, and a test guards a few of them.
"""

from collections import Counter
from typing import NamedTuple

from benchmarks import corpora
from benchmarks.peers import fresh
from benchmarks.peers.filters import Bogofilter
from hamwise import Filter
from hamwise.evaluation.corpus import read_index
from hamwise.mail import header


class Message(NamedTuple):
    label: str
    content: bytes | str


class Result(NamedTuple):
    hams: int
    lost: int
    ham_unsure: float
    caught: float | None
    """The last two are per cent. Some futures hold no spam."""

    @property
    def is_safe(self):
        return self.lost <= max(1, self.hams // 1000)


def corpus(folder, limit=18_000):
    def content(name):
        raw = (folder / name).read_bytes()
        return raw.decode(errors="replace") if name.endswith(".txt") else raw

    return [Message(label, content(name)) for label, name in read_index(folder / "index")[:limit]]


def only(label, mail):
    return [message for message in mail if message.label == label]


def taught_as(label, mail):
    return [message._replace(label=label) for message in mail]


def source(message):
    sender = (header(message.content, "from") or "").rpartition("@")[2].split(">")[0].split(" ")[0]
    return (header(message.content, "list-id") or sender).lower()


def as_note(number, text):
    head = f"From: friend{number}@example.org\nTo: me@example.org\nSubject: hello\n\n"
    return text._replace(content=(head + text.content).encode())


def situations(mail, elsewhere, sms, modern):
    """By name, the lessons and then the future. `elsewhere` is another person's mail."""
    cut = min(len(mail) // 2, 9000)
    past, future = mail[:cut], mail[cut : cut + 5000]
    ham, spam = only("ham", past)[-1500:], only("spam", past)[-1500:]
    misfiled = [*taught_as("ham", spam[-44:-36]), *taught_as("spam", ham[-4:])]
    taught = {
        "no spam yet": ham,
        "5 spams": ham + spam[-5:],
        "40 spams": ham + spam[-40:],
        "untidy folders": ham[:-4] + spam[-36:] + misfiled,
        "100 lessons": past[-100:],
        "60 hams": ham[-60:] + spam,
        "well taught": past[-3000:],
        "new provider": only("ham", elsewhere)[:1500] + spam[-40:],
        "reports only": elsewhere[:3000] + spam[-300:],
        "another age": elsewhere[:3000],
    }
    sources = [*map(source, ham)]
    common = [name for name, _ in Counter(sources).most_common()]
    for count in 2, 3, 5:
        if len(common) > 2 * count:
            narrow = [one for one, name in zip(ham, sources, strict=True) if name in common[:count]]
            taught[f"ham of {count} sources"] = narrow + spam
    found = {name: (lessons, future) for name, lessons in taught.items()}
    texts = only("ham", sms)[:1000]
    found["text only as spam"] = past[-3000:] + only("spam", sms)[:300], texts
    found["short notes"] = elsewhere[:3000] + spam[-150:], [*map(as_note, range(1000), texts)]
    if mail != modern:
        found["new kinds of ham"] = taught["5 spams"], only("ham", modern)
    return found


def by_hamwise(lessons, future):
    with Filter.in_memory() as spam_filter:
        spam_filter.learn_many((content, label) for label, content in lessons)
        return [verdict.label for verdict in spam_filter.classify_many(m.content for m in future)]


def by_bogofilter(lessons, future):
    with fresh(Bogofilter) as peer:
        files = []
        for number, (label, content) in enumerate(lessons + future):
            path = peer.home / f"{number}.eml"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            files.append(corpora.Message(label, path))
        peer.train_all(files[: len(lessons)])
        return [*map(peer.verdict, peer.score_all(files[len(lessons) :]))]


def result(lessons, future, judge=by_hamwise):
    said = Counter(zip((one.label for one in future), judge(lessons, future), strict=True))
    hams, spams = (len(only(label, future)) for label in ("ham", "spam"))
    caught = 100 * said["spam", "spam"] / spams if spams else None
    return Result(hams, said["ham", "spam"], 100 * said["ham", "unsure"] / hams, caught)
