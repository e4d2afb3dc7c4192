"""Playing agents against each other, and scoring the games."""
