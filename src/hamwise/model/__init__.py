"""The default method: witnesses that each weigh one part of a message, and a judge over them.

There are two ways in. `model.Model` learns from lessons, and `scoring.Scorer` uses it to score
readings. A score begins with `witnesses`, whose testimony the `judge` combines. The `starter` adds
what public spam shows while little has been taught. Then `doubt` lowers the score where good mail
could look the same, going by `reputation`, `strangers` and `copies`.

Where users share a model, `screening` chooses the lessons that it takes, and `personal` adds each
user's own. `textbook` is the plain method that the default one is compared with.

`categories` sorts good mail further. It takes the same clues, and has no say in what is spam.
"""

from hamwise.model.model import VERSION, Model

__all__ = ["VERSION", "Model"]
