"""Networks behind one protocol, their checkpoints, and the one loader."""
