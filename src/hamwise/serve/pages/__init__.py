"""The review page: what the filter knows, what it did lately, and why.

Start at `site`, which asks `sessions` who is there and hands the request, as a `Visit`, to a view.
Those in `overview`, `lists` and `message` read, and those in `actions` write. `standalone` serves
it all without the daemon.
"""
