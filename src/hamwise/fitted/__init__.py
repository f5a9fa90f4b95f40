"""Models and word counts, fitted to the ledger's lessons and kept in step with them."""
