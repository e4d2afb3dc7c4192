"""Played games, and their text formats."""
