"""Learning from a search: teacher data, imitation and expert iteration."""
