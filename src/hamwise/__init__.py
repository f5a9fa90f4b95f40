"""A Bayesian spam filter that learns from your own mail and says why."""

from importlib import import_module

# Importing `typing` would be a large share of a one-message command's time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from hamwise.errors import HamwiseError, InputError, MessageTooLargeError, StoreError
    from hamwise.explanation import Clue, Explanation
    from hamwise.filter import Filter, Lesson
    from hamwise.verdict import Verdict

__all__ = [
    "Clue",
    "Explanation",
    "Filter",
    "HamwiseError",
    "InputError",
    "Lesson",
    "MessageTooLargeError",
    "StoreError",
    "Verdict",
]


def __getattr__(name: str) -> object:
    """Load a name on first use, so that commands pay only for what they need."""
    if name in __all__:
        for place in "errors", "verdict", "filter", "explanation":
            if found := getattr(import_module(f"hamwise.{place}"), name, None):
                return found
    if name == "bayes":
        return import_module("hamwise.bayes")
    raise AttributeError(f"module 'hamwise' has no attribute {name!r}")
