"""One module per format of genotypes or crosses."""
