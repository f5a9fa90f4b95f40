"""One self-contained page, with its plots, that answers: can I trust this on my mail?"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product

from hamwise.evaluation.advice import Advice, strictest_advice
from hamwise.evaluation.figures import Rate, summarise
from hamwise.evaluation.own_mail import OwnMail
from hamwise.evaluation.replay import Outcome
from hamwise.evaluation.suspects import Suspect
from hamwise.labels import LABELS, Label
from hamwise.percentages import chance, percent
from hamwise.rendering import templates, theme, title_of
from hamwise.rendering.charts import Axis, Chart, Point, Tick, counting_axis
from hamwise.verdict import Cutoffs

Outcomes = Sequence[Outcome]

_QUARTERS = [(n / 4, f"{25 * n}%") for n in range(5)]
_ERRORS = {"ham": "good messages lost", "spam": "spams missed"}
_BANDS = (0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98)
_FEWEST_IN_BAND = 5
_FEWEST_IN_STRETCH = 12
_FARTHEST_SCORE = 12
_MOST_LOST_LISTED = 50


def render_report(
    mail: OwnMail,
    default: Sequence[Outcome],
    textbook: Sequence[Outcome],
    cutoffs: Cutoffs,
    advice: Advice,
    suspects: Sequence[Suspect],
) -> str:
    """The outcomes are those that were measurable, of which there may be none."""
    charts = default and {
        "learning_curve": learning_curve(default, textbook),
        "trade_off": trade_off(default, textbook),
        "scores": scores(default, cutoffs),
        "calibration": calibration(default),
    }
    page = templates("hamwise.evaluation").get_template("report.html")
    return page.render(
        theme=theme(),
        figures=summarise(default, len(mail.samples) - len(default)),
        textbook=summarise(textbook),
        held=Counter(one.label for one in default if one.is_held),
        repeats=mail.repeats,
        contradictions=mail.contradictions,
        cutoffs=cutoffs,
        advice=advice,
        supported=strictest_advice(default),
        lost=_lost(mail, default),
        suspects=suspects,
        charts=charts,
    )


def _lost(mail: OwnMail, outcomes: Outcomes) -> list[Suspect]:
    """The good messages that were called spam, the latest first."""
    samples = {sample.name: sample for sample in mail.samples if sample.label == "ham"}
    lost = [one for one in outcomes if one.label == "ham" and one.verdict.label == "spam"]
    listed = []
    for label, name, verdict, _ in reversed(lost[-_MOST_LOST_LISTED:]):
        reading = samples[name].unpacked().message.reading
        title = title_of(reading.subject, reading.text)
        listed.append(Suspect(label, name, reading.sender, title, verdict))
    return listed


def learning_curve(default: Outcomes, textbook: Outcomes) -> Chart:
    """Each point sums up the stretch of mail since the last, and stretches double in length."""
    ends = [len(default)]
    while ends[0] >= 2 * _FEWEST_IN_STRETCH:
        ends.insert(0, ends[0] // 2)
    ticks = [(end, f"{end:,}") for end in ends[:: -1 - len(ends) // 6]]
    chart = Chart(
        Axis("Messages measured", ends[0] / 1.2, ends[-1], ticks, logarithmic=True),
        _errors_axis("Errors since the point before", len(default) // 2),
    )
    for label in LABELS:
        chart.line(f"{label} dashed", _shares(_errors_by_stretch(textbook, label, ends)))
        rates = _errors_by_stretch(default, label, ends)
        chart.line(label, _shares(rates))
        for end, rate in rates.items():
            errors = f"{rate.part:,} of {rate.total:,} {_ERRORS[label]}"
            chart.dot(label, end, rate.share, f"In the stretch up to message {end:,}: {errors}")
    return chart


def _errors_by_stretch(outcomes: Outcomes, label: Label, ends: list[int]) -> dict[int, Rate]:
    rates = {}
    for start, end in pairwise([0, *ends]):
        called_spam = [o.verdict.label == "spam" for o in outcomes[start:end] if o.label == label]
        if called_spam:
            rates[end] = Rate(called_spam.count(label == "ham"), len(called_spam))
    return rates


def _shares(rates: dict[int, Rate]) -> list[Point]:
    return [(end, rate.share) for end, rate in rates.items()]


def trade_off(default: Outcomes, textbook: Outcomes) -> Chart:
    totals = Counter(one.label for one in default)
    chart = Chart(
        _errors_axis("Good mail lost", totals["ham"]), _errors_axis("Spam missed", totals["spam"])
    )
    methods = ("Textbook", textbook, "neutral", "dashed"), ("Default", default, "ham", "")
    for name, outcomes, tone, dashes in methods:
        chart.line(f"{tone} {dashes}", _errors_by_cutoff(outcomes, totals))
        figures = summarise(outcomes)
        lost, missed = figures.lost.share, figures.missed.share
        chart.dot(tone, lost, missed, f"{name}: {percent(lost)} lost, {percent(missed)} missed")
    return chart


def _errors_by_cutoff(outcomes: Outcomes, totals: Counter[Label]) -> Iterator[Point]:
    called_spam: Counter[Label] = Counter()
    yield 0, 1
    ranked = sorted(_not_held(outcomes), key=lambda one: -one.verdict.log_odds)
    for _, tied in groupby(ranked, lambda one: one.verdict.log_odds):
        called_spam.update(one.label for one in tied)
        yield called_spam["ham"] / totals["ham"], 1 - called_spam["spam"] / totals["spam"]


def _not_held(outcomes: Outcomes) -> Iterator[Outcome]:
    """Those whose label a cut-off decides."""
    return (one for one in outcomes if not one.is_held)


def _errors_axis(title: str, messages: int) -> Axis:
    """Logarithmic, down to a "0" that stands below one error in so many messages."""
    steps = math.ceil(math.log10(max(messages, 10)))
    ticks: list[Tick] = [(10.0**-step, percent(10.0**-step)) for step in range(steps + 1)]
    floor = 10.0 ** -(steps + 1)
    return Axis(title, floor, 1, [*ticks, (floor, "0")], logarithmic=True)


def scores(outcomes: Outcomes, cutoffs: Cutoffs) -> Chart:
    far = _FARTHEST_SCORE
    heights = Counter(
        (one.label, math.floor(min(max(one.verdict.log_odds, -far), far - 1)))
        for one in _not_held(outcomes)
    )
    chances = {1e-4: "0.01%", 0.01: "1%", 0.5: "50%", 0.99: "99%", 0.9999: "99.99%"}
    chart = Chart(
        Axis("Chance of spam", -far, far, [(_logit(p), text) for p, text in chances.items()]),
        counting_axis("Messages", heights.values()),
    )
    for (label, score), count in sorted(heights.items()):
        start = score + (0.08 if label == "ham" else 0.5)
        chart.bar(label, start, start + 0.42, count, "")
    for label, called in product(LABELS, ("ham", "unsure", "spam")):
        count = sum(
            (one.label, one.verdict.label) == (label, called) for one in _not_held(outcomes)
        )
        chart.captions.append(f"{label.capitalize()} called {called}: {count:,}")
    for cutoff in map(_logit, (cutoffs.ham_below, cutoffs.spam_from)):
        chart.line("neutral dashed", [(cutoff, 0), (cutoff, math.inf)])
    return chart


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability)) if probability < 1 else math.inf


def calibration(outcomes: Outcomes) -> Chart:
    chart = Chart(
        Axis("Chance of spam that it gave", 0, 1, _QUARTERS),
        Axis("Share that was spam", 0, 1, _QUARTERS),
    )
    chart.line("neutral dashed", [(0, 0), (1, 1)])
    ranked = sorted(outcomes, key=lambda one: one.verdict.probability)
    for _, members in groupby(ranked, lambda one: bisect_right(_BANDS, one.verdict.probability)):
        band = list(members)
        if len(band) >= _FEWEST_IN_BAND:
            said = math.fsum(one.verdict.probability for one in band) / len(band)
            spam = Rate(sum(one.label == "spam" for one in band), len(band))
            chart.line("spam", [(said, share) for share in spam.interval])
            caption = f"Given {chance(said)} on average: {spam.part:,} of {spam.total:,} were spam"
            chart.dot("spam", said, spam.share, caption)
    return chart
