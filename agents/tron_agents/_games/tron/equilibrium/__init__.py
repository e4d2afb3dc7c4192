"""What the equilibrium solver and `nash` know of Tron."""
