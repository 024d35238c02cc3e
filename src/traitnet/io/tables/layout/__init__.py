"""What lies above and below a table's data, and what its format says of them."""
