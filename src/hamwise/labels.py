"""What a message is taught as, and what a verdict can call it.

These stand apart from `verdict`, whose dataclasses would add a quarter to the time of a command
that only passes a message to the daemon.
"""

from typing import Literal

Label = Literal["spam", "ham"]
VerdictLabel = Literal["spam", "ham", "unsure"]
LABELS: tuple[Label, ...] = ("ham", "spam")
OPPOSITE: dict[Label, Label] = {"ham": "spam", "spam": "ham"}
