"""Validation and archives for stored files."""
