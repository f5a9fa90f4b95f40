"""hamwise-bogofilter: bogofilter's command line, for the mail programs that call it."""

import sys

from hamwise.cli.commands.filter import report
from hamwise.cli.main import tune_process

# Python's own 1 for a traceback, or argparse's 2, would be read as a verdict.
_ERROR = 3


def main() -> int:
    tune_process()
    try:
        # Inside the guard, so that a broken installation also exits with the error status.
        from hamwise.cli.bogofilter.running import run

        status = run(sys.argv[1:])
    except BaseException as error:
        report(error)
        status = None
    return _ERROR if status is None else status
