"""The gene model: which genes explain who is a case."""
