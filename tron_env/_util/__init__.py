"""Errors, validation, files, memory limits and shapes."""
