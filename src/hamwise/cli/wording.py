"""What several commands say in the same words."""

from typing import TYPE_CHECKING

from hamwise.cli.terminal import warn

if TYPE_CHECKING:
    from datetime import datetime

    from hamwise.ledger.reports import Run, Status


def local_time(moment: "datetime") -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def run_summary(run: "Run") -> str:
    counts = {
        "new": run.tally.new,
        "corrected": run.tally.corrected,
        "overruled": run.tally.overruled,
        "forgotten": run.forgotten,
        "already known": run.tally.known,
    }
    listed = ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)
    return f"{run.action}: {listed or 'no lessons'}"


def training_command(status: "Status") -> str:
    """The command that teaches whichever kinds have no lessons; empty if both have some."""
    counts = {"ham": status.hams, "spam": status.spams}
    options = [f"--{kind} PATH" for kind, count in counts.items() if not count]
    return " ".join(["hamwise train", *options]) if options else ""


def warn_of_contradiction(source: str) -> None:
    warn(f"{source}: given as both ham and spam, so left out")
