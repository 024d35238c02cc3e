"""A study's inputs, joined by sample id and given roles and types."""
