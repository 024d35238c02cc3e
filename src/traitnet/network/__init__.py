"""Graphs, local distributions and the frozen Network."""
