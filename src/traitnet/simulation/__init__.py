"""Simulated studies whose true network is known."""
