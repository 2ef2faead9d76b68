from issuance.admin import batches, messages, numbering, references

__all__ = ["batches", "messages", "numbering", "references"]
