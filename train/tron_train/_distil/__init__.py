"""Distillation: a search labels positions, a buffer holds them, and a network learns them."""
