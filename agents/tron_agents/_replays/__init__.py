"""Reading games from files."""
