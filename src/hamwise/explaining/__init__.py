"""From a score to what a person is told about it.

`explanation.explain` is the way in. `factors` gathers the clues into the words and links that
they came from, `similar` finds the lessons most like the message, and `sentences` sums it all up.
"""
