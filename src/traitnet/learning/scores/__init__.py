"""One primitive: the score of a family, and its change on adding or removing each other node."""
