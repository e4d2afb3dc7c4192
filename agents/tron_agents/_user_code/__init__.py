"""Loading and identifying the code that users bring."""
