"""The daemon, which answers mail servers, web clients and one-message commands.

Start at `daemon`. It opens the `listeners`, and its `supervisor` forks each `worker`. A worker's
`connections` pass their bytes to a protocol (`milter`, `spamd`, `http` or `private_socket`), and
every protocol reaches the filter through `service`. Behind `http` stand `api`, `pages` and
`rspamd`. Where hamwise tells a mail server what to do with a message, `delivery` decides.
"""
