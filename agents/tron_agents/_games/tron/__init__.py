"""The agents that know Tron."""
