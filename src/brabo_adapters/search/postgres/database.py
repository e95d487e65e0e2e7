"""One connection to the server. The projects share the tables, and a passage has its project as one more term."""

from collections.abc import Callable, Collection, Iterable, Sequence

import psycopg

from brabo_adapters import fastjson
from brabo_adapters.search.database import Row, T, Vector
from brabo_adapters.search.postgres import schema
from brabo_core.errors import InfraError
from brabo_core.knowledge.ranking import MAX_MATCHES, Probe

_SETTINGS = """
    SET enable_seqscan = off; -- the planner cannot tell that an index is better until new rows have been analysed
    SET jit = off; SET max_parallel_workers_per_gather = 0; -- either takes longer to start than a search takes
    SET lock_timeout = '60s'
"""


class PostgresDatabase:
    def __init__(self, conninfo: str, *, wants_vectors: bool) -> None:
        self._conninfo = conninfo
        self._wants_vectors = wants_vectors
        self._no_vectors = ""
        self._db: psycopg.Connection | None = None

    def transact(self, project: str, work: Callable[[], T], *, writes: bool) -> T:
        while True:
            was_connected = self._db is not None
            try:
                return self._attempt(project, work, writes)
            except psycopg.Error as error:
                problem = error.diag.message_primary or str(error).partition("\n")[0]
                self.close()
            # A new connection mends a restarted server and a dropped table. The error is not chained, as it
            # holds the old one, and so the password.
            if not was_connected:
                raise InfraError("index_failed", f"The search index in PostgreSQL cannot be used ({problem}).")

    def run(self, sql: str, *values: object) -> Sequence[Row]:
        assert self._db
        cursor = self._db.execute(sql.replace("?", "%s"), values)
        return cursor.fetchall() if cursor.description else ()

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self._db
        if rows := list(rows):
            self._db.cursor().executemany(sql.replace("?", "%s"), rows)

    def add_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None:
        # A cast takes the terms as they are, where `to_tsvector` would parse them by the server's locale.
        def lexemes(terms: str) -> str:
            return " ".join((f"_{project}", *(f"{term}:{n}" for n, term in enumerate(terms.split(), 1))))

        rows = ((id, lexemes(terms)) for id, terms in passages)
        self.run_many("INSERT INTO brabo_search_terms VALUES (?, ?::tsvector)", rows)

    def remove_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None:
        """They went with their passages."""

    def matching(self, project: str, probe: Probe, limit: int) -> Iterable[int]:
        wanted = (" & " if probe.needs_all else " | ").join(probe.weights)
        score = " + ".join(["? * ts_rank(terms, ?::tsquery, 1)"] * len(probe.weights))  # it knows nothing of rarity
        rows = self.run(
            f"""SELECT id FROM (SELECT id, terms FROM brabo_search_terms WHERE terms @@ ?::tsquery LIMIT ?) AS found
            ORDER BY {score} DESC LIMIT ?""",
            *(f"_{project} & ({wanted})", MAX_MATCHES),
            *(value for term, weight in probe.weights.items() for value in (weight, term)),
            limit,
        )
        return (id for [id] in rows)

    def why_no_vectors(self) -> str:
        return self._no_vectors

    def packed(self, vector: Vector) -> str:
        return fastjson.dumps(vector).decode()

    def nearest(self, project: str, model: str, vector: Vector, limit: int, also: Collection[int]) -> dict[int, float]:
        distances = """SELECT id, embedding <#> ?::vector AS distance FROM brabo_search_vectors
            WHERE project = ? AND model = ? AND dimensions = ?"""
        values = self.packed(vector), project, model, len(vector)
        rows = self.run(
            f"({distances} ORDER BY distance LIMIT ?) UNION ALL ({distances} AND id = ANY(?::bigint[]))",
            *(*values, limit, *values, list(also)),
        )
        return {id: -distance for id, distance in rows}

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _attempt(self, project: str, work: Callable[[], T], writes: bool) -> T:
        db = self._db or self._connect()
        isolation = psycopg.IsolationLevel
        db.isolation_level = isolation.READ_COMMITTED if writes else isolation.REPEATABLE_READ
        with db.transaction():
            if writes:
                self.run("SELECT pg_advisory_xact_lock(?, ?)", schema.LOCKS, int(project[:7], 16) + 1)
            if not schema.is_current(db):
                raise psycopg.DataError("another version of Brabo keeps rebuilding it")
            return work()

    def _connect(self) -> psycopg.Connection:
        db = self._db = psycopg.connect(self._conninfo, autocommit=True, client_encoding="utf8")
        db.execute(_SETTINGS)
        self._no_vectors = schema.prepare(db, self._wants_vectors)
        return db
