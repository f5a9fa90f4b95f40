"""The lessons: the only thing in a store that cannot be worked out again."""
