"""Short texts through the library, beside a scikit-learn pipeline."""

import time
from importlib.util import find_spec

from benchmarks.load import Delays
from benchmarks.peers.filters import ScikitLearn
from benchmarks.speed.bench import LeftOut
from benchmarks.speed.table import Race
from hamwise import Filter
from hamwise.mail import decode_text

_ONE_AT_A_TIME = 1000
_ROUNDS = 3


def library(bench):
    if not bench.is_text:
        raise LeftOut("these rows are for plain text, and the corpus is mail")
    if not find_spec("sklearn"):
        raise LeftOut("scikit-learn is not installed")
    with bench.peer(ScikitLearn, bench.size) as fitted:
        pipeline = fitted.model
    texts, peer = _texts(bench.traffic), "scikit-learn"
    with Filter(bench.lessons.store) as spam_filter:
        ours = _rate(lambda: list(spam_filter.classify_many(texts)))
        theirs = _rate(lambda: pipeline.decision_function(texts))
        yield Race("`Filter.classify_many`", "a second", ours, peer, theirs)
        some = texts[:_ONE_AT_A_TIME]
        ours = Delays.of(spam_filter.classify, some)
        theirs = Delays.of(lambda text: len(pipeline.decision_function([text])), some)
        yield Race("`Filter.classify`, median", "ms", ours.p50, peer, theirs.p50)


def _texts(messages):
    return [decode_text(message.read()) for message in messages]


def _rate(classify_all):
    rates = []
    for _ in range(_ROUNDS):
        started = time.perf_counter()
        rates.append(len(classify_all()) / (time.perf_counter() - started))
    return max(rates)
