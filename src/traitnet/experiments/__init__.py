"""Questions put to a network: perturb, sweep, screen, predict, recovery."""
