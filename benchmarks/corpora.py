"""Lay out a downloaded corpus as the tests and benchmarks expect it. See docs/corpora.md."""

import argparse
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from hamwise.evaluation.corpus import read_index

Labelled = Iterator[tuple[str, bytes]]

# Other filters' verdicts and a mailbox's state, which would give the label away.
_GIVEAWAYS = re.compile(
    rb"(?im)^(?:[\w-]*spam[\w-]*|x-(?:bogosity|foff|virus)[\w-]*|(?:x-)?status|x-keywords|x-uid)"
    rb":.*\n(?:[ \t].*\n)*"
)


class Message(NamedTuple):
    label: Literal["ham", "spam"]
    path: Path

    def read(self) -> bytes:
        return self.path.read_bytes()

    @property
    def is_text(self) -> bool:
        return self.path.suffix == ".txt"


def listed_in(index: Path) -> list[Message]:
    return [Message(label, index.absolute().parent / name) for label, name in read_index(index)]


def trec06p(source: Path) -> Labelled:
    for message in listed_in(source / "full" / "index"):
        yield message.label, _without_giveaways(message.read())


def spamassassin(source: Path) -> Labelled:
    return _shuffled(source, ham="*ham*/[0-9]*", spam="spam*/[0-9]*")


def modern(source: Path) -> Labelled:
    return _shuffled(source, ham="tests/negative/*.eml", spam="tests/positive/*.eml")


def enron(source: Path) -> Labelled:
    """The names are numbered in order of arrival. A file has no blank line after its subject."""
    for path in sorted(source.glob("*am/*.txt"), key=lambda path: path.name):
        yield path.parent.name, b"\n\n".join(re.split(rb"\r?\n", path.read_bytes(), maxsplit=1))


def sms(source: Path) -> Labelled:
    for line in (source / "SMSSpamCollection").read_bytes().splitlines():
        label, text = line.split(b"\t", 1)
        yield label.decode(), text + b"\n"


def _shuffled(source: Path, **patterns: str) -> Labelled:
    files = sorted((label, path) for label in patterns for path in source.glob(patterns[label]))
    random.Random(1).shuffle(files)
    return ((label, _without_giveaways(path.read_bytes())) for label, path in files)


def _without_giveaways(mail: bytes) -> bytes:
    blank_line = re.search(rb"(?m)^\r?\n", mail)
    end = blank_line.start() if blank_line else len(mail)
    return _GIVEAWAYS.sub(b"", mail[:end]) + mail[end:]


def main() -> None:
    kinds: dict[str, Callable[[Path], Labelled]] = {
        kind.__name__: kind for kind in (trec06p, spamassassin, modern, enron, sms)
    }
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpora", description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("source", type=Path, help="the folder that the download unpacked into")
    parser.add_argument("target", type=Path, help="a new folder, outside the checkout")
    args = parser.parse_args()
    try:
        if not (messages := list(kinds[args.kind](args.source))):
            parser.error(f"{args.source} holds no messages of {args.kind}")
        args.target.mkdir(parents=True)
    except OSError as error:
        parser.error(str(error))
    (args.target / "data").mkdir()
    with (args.target / "index").open("w") as index:
        for number, (label, content) in enumerate(messages, 1):
            name = f"data/{number:05}.{'txt' if args.kind == 'sms' else 'eml'}"
            (args.target / name).write_bytes(content)
            print(label, name, file=index)
    hams = sum(label == "ham" for label, _ in messages)
    print(f"{args.target}: {hams:,} ham and {len(messages) - hams:,} spam")


if __name__ == "__main__":
    main()
