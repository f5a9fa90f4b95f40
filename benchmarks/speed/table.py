"""The rows of results, and how they are printed."""

from typing import NamedTuple


class Race(NamedTuple):
    """Times and sizes are better low; a unit that starts with "a" or "per" is a rate."""

    title: str
    unit: str
    ours: float
    peer: str
    theirs: float

    HEADING = "| | hamwise | Peer | Lead |\n|---|---|---|---|"

    def cells(self):
        is_rate = self.unit.startswith(("a ", "per "))
        lead = self.ours / self.theirs if is_rate else self.theirs / self.ours
        theirs = f"{self.peer}: {figure(self.theirs)}"
        return self.title, f"{figure(self.ours)} {self.unit}", theirs, f"{lead:.2f}×"


class Wait(NamedTuple):
    title: str
    seconds: float
    longest_silence: float

    HEADING = "| On a terminal | Seconds | Longest with nothing shown |\n|---|---|---|"

    def cells(self):
        return self.title, figure(self.seconds), f"{self.longest_silence:.2f}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.{1 if value >= 10 else 2}f}"


def show(rows):
    heading = None
    for row in rows:
        if heading != row.HEADING:
            print(f"\n{row.HEADING}" if heading else row.HEADING)
            heading = row.HEADING
        print("|", " | ".join(row.cells()), "|", flush=True)
