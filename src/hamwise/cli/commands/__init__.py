"""One module for each command, with `configure` for its options and `run` for its work."""
