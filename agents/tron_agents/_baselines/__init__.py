"""The agents for every game that need no trained weights."""
