"""Markers of a large study, tested straight from their packed calls."""
