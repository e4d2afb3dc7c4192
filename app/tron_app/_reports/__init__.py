"""HTML reports of training runs and tournaments."""
