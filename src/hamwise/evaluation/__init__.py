"""Measuring the filter by replaying labelled mail through a scratch `Filter`.

Start at `replay`, which turns samples into outcomes. The samples come from a public `corpus` or
from a person's `own_mail`. `figures` sums the outcomes up, `advice` finds a cut-off from them,
`suspects` looks for wrong labels, and `report` puts all of that on one page.
"""
