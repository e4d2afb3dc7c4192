"""Running jobs in worker processes or on Ray."""
