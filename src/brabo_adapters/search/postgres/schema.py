"""Making the tables, and making them again when they are of another format or one is gone."""

import psycopg
from psycopg import Connection

from brabo_adapters.search.database import FORMAT, tables, vector_tables

LOCKS = int.from_bytes(b"BrIx")
"""The first key of the index's advisory locks. The second is 0 for the schema, or else a project's."""

_NAMES = tuple(f"brabo_search_{name}" for name in ("format", "projects", "documents", "passages", "counts", "terms"))
_VECTORS = "brabo_search_vectors"
_SCHEMA = (
    f"CREATE TABLE brabo_search_format AS SELECT {FORMAT} AS format",
    *tables("BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
    """CREATE TABLE brabo_search_terms (
        id BIGINT PRIMARY KEY REFERENCES brabo_search_passages ON DELETE CASCADE, terms tsvector NOT NULL
    ) WITH (toast_tuple_target = 8160)""",
    # Every search reads the whole pending list, so it is kept short.
    "CREATE INDEX brabo_search_terms_gin ON brabo_search_terms USING gin (terms) WITH (gin_pending_list_limit = 1024)",
)


def is_current(db: Connection) -> bool:
    return db.execute("SELECT format FROM brabo_search_format").fetchall() == [(FORMAT,)]


def prepare(db: Connection, wants_vectors: bool) -> str:
    """Returns why vectors cannot be kept, if they are wanted and cannot."""
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(%s, 0)", [LOCKS])
        if not (all(_exists(db, name) for name in _NAMES) and is_current(db)):
            db.execute(";".join((f"DROP TABLE IF EXISTS {', '.join((*_NAMES, _VECTORS))} CASCADE", *_SCHEMA)))
        if not wants_vectors or _exists(db, _VECTORS):
            return ""
        try:
            with db.transaction():
                db.execute(";".join(("CREATE EXTENSION IF NOT EXISTS vector", *vector_tables("vector"))))
                db.execute(f"ALTER TABLE {_VECTORS} SET (toast_tuple_target = 8160)")
                db.execute("UPDATE brabo_search_documents SET model = ''")
        except psycopg.Error as error:
            if db.broken:
                raise
            problem = error.diag.message_primary
            return f"PostgreSQL cannot keep vectors ({problem}); install pgvector, and run CREATE EXTENSION vector."
    return ""


def _exists(db: Connection, table: str) -> bool:
    return db.execute("SELECT to_regclass(%s) IS NOT NULL", [table]).fetchall() == [(True,)]
