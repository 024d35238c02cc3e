"""Which trait carries a QTL's effect: marker -> source -> target."""
