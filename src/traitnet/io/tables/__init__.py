"""Tables of any format, from bytes to columns and sample ids."""
