"""R/qtl2's format: a control file, and the tables that it names."""
