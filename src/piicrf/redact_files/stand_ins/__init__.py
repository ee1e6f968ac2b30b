"""Realistic values in place of placeholders. They need Faker and python-stdnum."""
