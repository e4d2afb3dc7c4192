"""Monte Carlo tree search guided by a policy and a value."""
