"""Recipes: their keys, and how they are read, checked and resumed."""
