"""How every command opens the store."""

import argparse
from typing import TYPE_CHECKING

from hamwise.client.quick_filter import QuickFilter

if TYPE_CHECKING:
    from hamwise.filter import Filter


def quick_filter(args: argparse.Namespace) -> QuickFilter:
    return QuickFilter(args.store, getattr(args, "jobs", 1))


def open_filter(args: argparse.Namespace) -> "Filter":
    return quick_filter(args).local
