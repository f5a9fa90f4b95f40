"""The review page: what the filter knows, what it did lately, and why.

Start at `site`, which signs a browser in and hands its request, as a `Visit`, to one of the
`views` (which read) or `actions` (which write). `standalone` serves it without the daemon.
"""
