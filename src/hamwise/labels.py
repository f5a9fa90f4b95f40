"""What a message is taught as, and what it can be called."""

from typing import Literal

Label = Literal["spam", "ham"]
VerdictLabel = Literal["spam", "ham", "unsure"]
LABELS: tuple[Label, ...] = ("ham", "spam")
OPPOSITE: dict[Label, Label] = {"ham": "spam", "spam": "ham"}
