"""A watcher that outlasts a reboot.

`installed` keeps what it needs to start, and `managers` has the system start it.
"""
