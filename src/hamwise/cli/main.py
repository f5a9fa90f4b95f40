"""The entry point. `hamwise filter` runs for every delivery, so it is reached without argparse."""

import sys
from types import SimpleNamespace

from hamwise.cli.tuning import tune_process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def main(arguments: "Sequence[str] | None" = None) -> int:
    tune_process()
    words = list(sys.argv[1:] if arguments is None else arguments)
    others, common = _without_common_options(words)
    if others == ["filter"]:
        from hamwise.cli.commands.filter import run

        return run(common)
    from hamwise.cli.dispatch import run_command

    try:
        return run_command(words)
    except SystemExit as refusal:
        # A mistake in a delivery rule must not cost the message.
        if refusal.code and _means_filter(others):
            from hamwise.cli.commands.filter import give_back

            return give_back()
        raise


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


def _means_filter(words: list[str]) -> bool:
    from hamwise.cli.dispatch import COMMANDS

    return next((word for word in words if word in COMMANDS), None) == "filter"
