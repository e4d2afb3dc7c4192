"""From a spec string to an agent."""
