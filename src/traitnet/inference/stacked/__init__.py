"""Additive networks as arrays, so that many networks or many interventions share each step."""
