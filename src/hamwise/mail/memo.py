"""Remembering answers, since mail repeats its tags, styles and header names endlessly."""

from collections.abc import Callable
from typing import TypeVar

_Text = TypeVar("_Text", bound=str | bytes | None)
_Answer = TypeVar("_Answer")


class _Answers(dict[_Text, _Answer]):
    def __init__(self, function: Callable[[_Text], _Answer], most: int, longest: int) -> None:
        self._function, self._most, self._longest = function, most, longest

    def __missing__(self, text: _Text) -> _Answer:
        answer = self._function(text)
        if text is None or len(text) <= self._longest:
            if len(self) >= self._most:
                self.clear()
            self[text] = answer
        return answer


def remembered(
    *, most: int, longest: int
) -> Callable[[Callable[[_Text], _Answer]], Callable[[_Text], _Answer]]:
    """Unlike `lru_cache` it keeps no long text, so no sender can fill the memory."""
    return lambda function: _Answers(function, most, longest).__getitem__
