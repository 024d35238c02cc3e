"""Statistics on plain arrays, with no names or files."""
