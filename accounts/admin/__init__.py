from accounts.admin import companies, outbox, people, requests

__all__ = ["companies", "outbox", "people", "requests"]
