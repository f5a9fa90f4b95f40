"""The library's warnings, of trouble that fails no call."""


def log_warning(text: str) -> None:
    # Slow to import, and seldom needed.
    import logging

    logger = logging.getLogger("hamwise")
    # With no handler the bare text goes to standard error, where it must say whose it is.
    logger.warning("%s%s", "" if logger.hasHandlers() else "hamwise: ", text)
