"""Causes that were not measured: factors behind many traits, and confounders of two."""
