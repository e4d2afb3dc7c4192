"""The `tron` command. It has no Python interface."""
