"""Matplotlib figures, one module per result."""
