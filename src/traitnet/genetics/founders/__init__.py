"""Which founder each individual descends from, along the genome."""
