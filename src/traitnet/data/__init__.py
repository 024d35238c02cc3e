"""Individuals by variables, with types and roles."""
