"""Column types that differ from one database to another."""

from sqlalchemy import Text

# Text that is compared byte by byte, as SQLite does, and not by the slower rules of a language.
Code = Text().with_variant(Text(collation="C"), "postgresql")
