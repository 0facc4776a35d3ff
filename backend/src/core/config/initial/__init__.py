"""Seeding of the database."""
