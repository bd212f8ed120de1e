"""The page of what tenants and keys have used."""
