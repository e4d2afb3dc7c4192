"""The agent interface, and seating agents at games."""
