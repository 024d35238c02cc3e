"""Markers against traits across a genome: `scan` and `select`."""
