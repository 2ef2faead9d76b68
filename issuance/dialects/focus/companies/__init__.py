"""`/v2/empresas`: an account's companies, under its master token."""
