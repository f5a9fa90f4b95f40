"""A Bayesian spam filter that learns from your own mail and says why."""

from importlib import import_module

# Every command runs this file, and importing `typing` would slow `hamwise filter` by a fifth.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from hamwise.errors import HamwiseError, InputError, MessageTooLargeError, StoreError
    from hamwise.filter import Filter
    from hamwise.lesson import Lesson
    from hamwise.verdict import Clue, Explanation, Factor, SimilarLesson, Verdict

__all__ = [
    "Clue",
    "Explanation",
    "Factor",
    "Filter",
    "HamwiseError",
    "InputError",
    "Lesson",
    "MessageTooLargeError",
    "SimilarLesson",
    "StoreError",
    "Verdict",
]


def __getattr__(name: str) -> object:
    """Load a name on first use, so that commands pay only for what they need."""
    if name in __all__:
        for place in "errors", "verdict", "lesson", "filter":
            if found := getattr(import_module(f"hamwise.{place}"), name, None):
                return found
    if name == "bayes":
        return import_module("hamwise.bayes")
    raise AttributeError(f"module 'hamwise' has no attribute {name!r}")
