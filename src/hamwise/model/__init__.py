"""The default method: witnesses that each weigh one part of a message, and a judge over them."""

from hamwise.model.model import VERSION, Model

__all__ = ["VERSION", "Model"]
