"""PettingZoo, registration and rendering."""
