"""Exact equilibria, exploitability, and regret on solved positions."""
