"""Replay a corpus through another spam filter, and print the figures of docs/benchmarks.md."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

from benchmarks.corpora import Message, listed_in
from benchmarks.peers import filters, fresh
from benchmarks.peers.peer import Peer
from hamwise import Verdict
from hamwise.evaluation.figures import summarise
from hamwise.evaluation.replay import Mode, Outcome

PEERS: dict[str, type[Peer]] = {
    "bogofilter": filters.Bogofilter,
    "crm114": filters.Crm114,
    "rspamd": filters.Rspamd,
    "scikit-learn": filters.ScikitLearn,
    "spamassassin": filters.SpamAssassin,
    "spamprobe": filters.SpamProbe,
}
SLIP_EVERY = 20


def replay(
    peer: Peer, messages: Sequence[Message], mode: Mode, train: int
) -> Iterator[tuple[Message, float]]:
    """Each score, in the modes that `hamwise.evaluation.replay` plays for hamwise."""
    if train:
        peer.train_all(messages[:train])
    later = messages[train:]
    if mode == "batch":
        yield from zip(later, peer.score_all(later), strict=True)
        return
    for number, message in enumerate(later, 1):
        score = peer.score(message)
        yield message, score
        if mode == "careless" and number % SLIP_EVERY == 0:
            peer.train(message._replace(label="ham" if message.label == "spam" else "spam"))
        elif mode != "corrections" or peer.verdict(score) != message.label:
            peer.train(message)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("index", type=Path, help="`spam PATH` or `ham PATH` on each line")
    parser.add_argument("--mode", choices=get_args(Mode), default="online")
    parser.add_argument("--train", type=int, help="batch, corrections: learned first (half)")
    parser.add_argument("--limit", type=int, help="use only the first N messages")
    args = parser.parse_args()
    if args.peer == "scikit-learn" and args.mode != "batch":
        parser.error("scikit-learn runs with --mode batch only")

    messages, train = listed_in(args.index)[: args.limit], 0
    if args.mode in ("batch", "corrections"):
        train = len(messages) // 2 if args.train is None else args.train
    if len({message.label for message in messages[train:]}) < 2:
        parser.error("the messages to score must hold both ham and spam")
    with fresh(PEERS[args.peer]) as peer:
        # Only the order of the scores counts, so the peer's own stands in for log odds.
        outcomes = [
            Outcome(message.label, message.path.name, Verdict(peer.verdict(score), 0, score, ""))
            for message, score in replay(peer, messages, args.mode, train)
        ]
    figures = summarise(outcomes)
    print(
        f"1-AUC {figures.one_minus_auc:.4%}, ham lost {figures.lost.share:.2%}, "
        f"spam missed {figures.missed.share:.2%}"
    )


if __name__ == "__main__":
    main()
