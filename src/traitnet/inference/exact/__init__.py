"""Exact beliefs, by a junction tree of the discrete nodes."""
