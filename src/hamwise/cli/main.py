"""The entry point.

`hamwise filter` runs for every delivery, and importing argparse would nearly double its time. So
its three options are recognised here, and every other command line goes on to `dispatch`.
"""

import atexit
import gc
import os
import sys
from types import SimpleNamespace

from hamwise.cli.commands import filter as filter_command

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_KEPT_FREE_BYTES = 8_000_000


def main(arguments: list[str] | None = None) -> int:
    tune_process()
    words = sys.argv[1:] if arguments is None else arguments
    others, common = _without_common_options(words)
    if others in (["filter"], ["filter", "--beside"]):
        common.beside = "--beside" in others
        return filter_command.run(common)
    from hamwise.cli.dispatch import COMMANDS, run_command

    try:
        return run_command(words)
    except SystemExit as refusal:
        # A mistake in a delivery rule must not cost the message.
        if refusal.code and next((word for word in others if word in COMMANDS), None) == "filter":
            return filter_command.give_back()
        raise


def tune_process() -> None:
    """Settings that a command may make and a library may not. Call it before importing NumPy."""
    # NumPy's linear algebra would start a thread per core, which costs more than any sum here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the modules for garbage, as they load and again at exit, finds next to none
    # and takes a sixth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    # Once glibc has seen so large a block freed, it keeps the memory of each batch's arrays
    # instead of handing it back and faulting it in again. The block itself is never touched.
    # This saves 6 to 9% of the time to train on a mailbox or to classify one.
    bytes(_KEPT_FREE_BYTES)


def _without_common_options(words: list[str]) -> tuple[list[str], SimpleNamespace]:
    others, common = [], SimpleNamespace(store=None, user="")
    remaining = words[::-1]
    while remaining:
        option, equals, value = (word := remaining.pop()).partition("=")
        has_value = equals or (remaining and not remaining[-1].startswith("-"))
        if option in ("--store", "--user") and has_value:
            setattr(common, option[2:], value if equals else remaining.pop())
        else:
            others.append(word)
    return others, common
