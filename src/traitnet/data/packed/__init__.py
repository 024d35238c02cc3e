"""The markers of a large file, kept at two bits a call and read a block at a time."""
