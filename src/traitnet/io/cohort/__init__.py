"""The files of a gene study: samples, variants, annotations, expression and priors."""
