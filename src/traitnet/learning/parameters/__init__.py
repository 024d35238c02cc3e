"""Parameters for a given graph."""
