"""The one description of each route, behind the OpenAPI documents and the browsable API. Loaded on demand."""
