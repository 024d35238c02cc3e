"""Searches over structures. They only read rows of gains, so they suit any score."""
