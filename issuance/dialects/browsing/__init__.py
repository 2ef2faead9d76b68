"""The browsable API: the dialects' routes as pages, for a client's signed-in people."""
