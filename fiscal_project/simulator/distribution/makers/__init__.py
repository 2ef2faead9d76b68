"""Other companies' documents, made up on request: varied, valid against the schemas, and signed."""
