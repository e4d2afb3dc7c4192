"""Searches for any game, with their budgets, tables and heuristics."""
