"""Single-agent environments, in which agents play the other seats."""
