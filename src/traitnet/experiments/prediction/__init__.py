"""Answers for new individuals, and the networks that take their scores as findings."""
