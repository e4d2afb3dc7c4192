"""Tron's alpha-beta search."""
