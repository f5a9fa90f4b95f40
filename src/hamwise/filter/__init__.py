"""`Filter`, which joins the packages below: it classifies messages and learns lessons."""

from hamwise.filter.filter import Filter
from hamwise.verdict import Method

__all__ = ["Filter", "Method"]
