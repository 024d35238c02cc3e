"""Learning from a whole genome: which markers become nodes, and what the rest say of kinship."""
