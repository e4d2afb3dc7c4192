"""The `tron` command. It has no Python interface."""

__all__: list[str] = []
