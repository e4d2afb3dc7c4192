"""The `tron` command."""
