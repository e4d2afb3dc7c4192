"""Backward induction for two players, with a matrix game at each step."""
