from dfe_sync.admin import documents, queue, sources

__all__ = ["documents", "queue", "sources"]
