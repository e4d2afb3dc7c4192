"""Programs as agents, and agents as programs."""
