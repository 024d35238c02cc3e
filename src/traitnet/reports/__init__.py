"""One HTML file that a reader explores offline."""
