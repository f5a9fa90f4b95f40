"""Watching Maildirs: `accounts` finds them, and `loop` polls the `mailbox` of each.

Every file is reached through `directories`, which follows no link that a user could have made.
"""
