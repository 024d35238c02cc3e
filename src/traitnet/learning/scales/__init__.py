"""The scale on which each continuous column is modelled, and the values that it can take."""
