"""The default method: witnesses that each weigh one part of a message, and a judge over them."""

from hamwise.model.doubt import DEFAULT_CUTOFFS
from hamwise.model.model import VERSION, Model

__all__ = ["DEFAULT_CUTOFFS", "VERSION", "Model"]
