"""Scores, searches, ensembles, parameter fitting and variable selection."""
