"""Each variant's gene and consequence, from any of the annotators' formats."""
