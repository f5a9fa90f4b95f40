"""The textbook filter: independent words, counted once per message, with nothing smoothed."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from hamwise.bayes import posterior
from hamwise.evidence import words
from hamwise.mail import Reading
from hamwise.verdict import CategoryChances

_COUNT_FOR_ZERO = 0.5


@dataclass(frozen=True, slots=True)
class WordFigures:
    """A share is None where it would be 0/0."""

    word: str
    spams: int
    hams: int
    p: float | None
    q: float | None
    r: float | None


@dataclass(frozen=True, slots=True)
class WordReport:
    spams: int
    hams: int
    words: tuple[WordFigures, ...]
    probability: float | None
    """Πp / (Πp + Πq), weighted by the prior; None where it is 0/0."""


@dataclass(slots=True)
class Textbook:
    spams: int = 0
    hams: int = 0
    in_spam: Counter[str] = field(default_factory=Counter)
    in_ham: Counter[str] = field(default_factory=Counter)
    categories: Counter[str] = field(default_factory=Counter)
    in_category: dict[str, Counter[str]] = field(default_factory=dict)

    def count(
        self, reading: Reading, is_spam: bool, step: int, category: str | None = None
    ) -> None:
        """Count a lesson in (step 1) or out again (step -1)."""
        tallies, found = [self.in_spam if is_spam else self.in_ham], _distinct_words(reading)
        if category:
            self.categories[category] += step
            tallies.append(self.in_category.setdefault(category, Counter()))
        for counts in tallies:
            (counts.update if step > 0 else counts.subtract)(found)
        self.spams += step * is_spam
        self.hams += step * (not is_spam)

    def log_odds(self, reading: Reading, prior: float) -> float:
        """Over the known words. One zero would decide alone, so it is taken as a half."""
        terms = [math.log(prior / (1 - prior))]
        hams_per_spam = self.hams / self.spams
        for word in _distinct_words(reading):
            spams, hams = self.in_spam.get(word), self.in_ham.get(word)
            if spams or hams:
                ratio = (spams or _COUNT_FOR_ZERO) / (hams or _COUNT_FOR_ZERO)
                terms.append(math.log(ratio * hams_per_spam))
        return math.fsum(terms)

    def category_chances(self, readings: Iterable[Reading]) -> list[CategoryChances]:
        """The same formula over the categories, with equal priors. It needs two or more."""
        if len(sizes := +self.categories) < 2:
            return []
        return [CategoryChances(self._posterior(reading, sizes)) for reading in readings]

    def _posterior(self, reading: Reading, sizes: Counter[str]) -> dict[str, float]:
        counts = {name: self.in_category[name] for name in sizes}
        known = [w for w in _distinct_words(reading) if any(c.get(w) for c in counts.values())]
        logs = {
            name: math.fsum(math.log((counts[name][w] or _COUNT_FOR_ZERO) / size) for w in known)
            for name, size in sizes.items()
        }
        # Scaled to the greatest, or a long message's products would all round to zero.
        greatest = max(logs.values())
        likelihoods = {name: math.exp(log - greatest) for name, log in logs.items()}
        return posterior(dict.fromkeys(sizes, 1 / len(sizes)), likelihoods)

    def report(self, asked: Iterable[str], prior: float) -> WordReport:
        return self.figures(dict.fromkeys(word for text in asked for word in words(text)), prior)

    def working(self, reading: Reading, prior: float) -> WordReport:
        """The figures behind `log_odds`, with the words in the order that they come."""
        found = dict.fromkeys(words(f"{reading.subject}\n{reading.text}"))
        known = (word for word in found if self.in_spam[word] or self.in_ham[word])
        return self.figures(known, prior, Fraction(_COUNT_FOR_ZERO))

    def figures(self, terms: Iterable[str], prior: float, zero: Fraction | int = 0) -> WordReport:
        """A count of none is taken as `zero`."""
        rows = []
        as_spam, as_ham = Fraction(prior), 1 - Fraction(prior)
        for word in terms:
            spams, hams = self.in_spam[word] or zero, self.in_ham[word] or zero
            p = float(spams / self.spams) if self.spams else None
            q = float(hams / self.hams) if self.hams else None
            r = p / (p + q) if p is not None and q is not None and p + q else None
            rows.append(WordFigures(word, self.in_spam[word], self.in_ham[word], p, q, r))
            # Both sides times S·H, which keeps them exact so that they cannot underflow.
            as_spam *= spams * self.hams
            as_ham *= hams * self.spams
        defined = rows and as_spam + as_ham
        combined = float(as_spam / (as_spam + as_ham)) if defined else None
        return WordReport(self.spams, self.hams, tuple(rows), combined)


def _distinct_words(reading: Reading) -> set[str]:
    return set(words(f"{reading.subject}\n{reading.text}"))
