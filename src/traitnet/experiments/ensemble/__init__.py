"""Questions put to every member of an ensemble."""
