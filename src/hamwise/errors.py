"""The failures a caller can expect, and the warnings of trouble that fails no call.

Each message names the thing, the cause and the remedy.
"""


class HamwiseError(Exception):
    """Something the person at the keyboard can put right."""


class InputError(HamwiseError, ValueError):
    """A message, label, number or file that cannot be used as given."""


class MessageTooLargeError(InputError):
    """A message over the size limit. A mail path lets it through unscored."""


class StoreError(HamwiseError):
    """The store cannot be read or written. Nothing already learned was lost."""


def log_warning(text: str) -> None:
    # Slow to import, and seldom needed.
    import logging

    logger = logging.getLogger("hamwise")
    # With no handler the bare text goes to standard error, where it must say whose it is.
    logger.warning("%s%s", "" if logger.hasHandlers() else "hamwise: ", text)
