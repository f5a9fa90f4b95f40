"""The [limits] table."""

from dataclasses import dataclass

from hamwise.errors import InputError

_FEWEST_LESSONS = 2000
"""Stores that were cut to half of this lost more good mail than whole ones."""


@dataclass(frozen=True, slots=True)
class LessonLimits:
    """For each user, and for the owner. False if there are none."""

    lessons: int | None = None
    days: int | None = None

    def __post_init__(self) -> None:
        if self.lessons is not None and self.lessons < _FEWEST_LESSONS:
            raise InputError(
                f"limits.lessons is {self.lessons}; it must be at least {_FEWEST_LESSONS:,}"
            )
        if self.days is not None and self.days < 1:
            raise InputError(f"limits.days is {self.days}; it must be at least 1")

    def __bool__(self) -> bool:
        return bool(self.lessons or self.days)

    def __str__(self) -> str:
        """The ledger keeps this with each lesson that was dropped."""
        return f"lessons={self.lessons or ''} days={self.days or ''}"
