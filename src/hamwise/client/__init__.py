"""How a one-message command reaches the daemon.

Start at `quick_filter`, which sends a request in the format of `wire`. With no daemon it runs the
same `operations` itself. Start-up is most of such a command's time, so every module but
`operations` and `turns` imports next to nothing.
"""
