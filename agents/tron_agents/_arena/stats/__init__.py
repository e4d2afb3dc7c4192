"""Confidence intervals, Elo ratings and the SPRT."""
