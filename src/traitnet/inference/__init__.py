"""Beliefs in a conditional Gaussian network: exact where the tables fit, else sampled."""
