"""The ledger in PostgreSQL, with a SQLite replica on each host.

The ledger's logic only ever runs on SQLite. A write locks the server's head row, brings the
replica up to date, runs on the replica, and sends the rows it touched to the server as the next
version. So versions become visible in order, and a host that has one has all before it.
"""
