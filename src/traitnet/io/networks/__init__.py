"""Models, structures and drawings, in and out."""
