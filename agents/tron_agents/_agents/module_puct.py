from tron_agents._agents.puct import puct

__all__ = ["puct"]
