"""What a store keeps: the ledger of lessons, the review log and the watcher's file."""
