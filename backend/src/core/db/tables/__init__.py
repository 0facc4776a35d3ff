"""The tables. Every name starts with `crewyard_`, so that they can share a host's database."""

from sqlalchemy import MetaData

metadata = MetaData()
