"""Genotype coding, chromosomes, sex and ancestry."""
