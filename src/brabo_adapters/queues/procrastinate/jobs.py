"""A job as a row of Procrastinate's table, and the statements that its API lacks. Each is safe to send twice."""

import json
from hashlib import sha256
from urllib.parse import quote, unquote_to_bytes

from brabo_adapters.queues.procrastinate.connector import CHANNEL
from brabo_adapters.stores.names import decode, encode
from brabo_core.ports.queue import Job

TASK = "brabo"

# Procrastinate's queueing lock refuses a second waiting job; here the one that waits takes the earlier time.
_ENQUEUE = f"""
    INSERT INTO procrastinate_jobs (queue_name, task_name, lock, queueing_lock, args, scheduled_at)
    SELECT '{TASK}', '{TASK}', lock, lock, args, due FROM job
    ON CONFLICT (queueing_lock) WHERE status = 'todo'
    DO UPDATE SET scheduled_at = least(procrastinate_jobs.scheduled_at, excluded.scheduled_at)
    RETURNING pg_notify('{CHANNEL}', '')
"""
SUBMIT = f"""
    WITH job AS (SELECT %(lock)s::text AS lock, %(args)s::jsonb AS args, now() + %(delay)s * interval '1 s' AS due)
    {_ENQUEUE}
"""
# Under a new id, so that a worker that wakes from a pause cannot finish the run that replaced its own.
RETRY = f"""
    WITH job AS (DELETE FROM procrastinate_jobs WHERE id = %(id)s RETURNING lock, args, now() AS due)
    {_ENQUEUE}
"""
FINISH = f"""
    WITH job AS (DELETE FROM procrastinate_jobs WHERE id = %(id)s RETURNING lock)
    SELECT pg_notify('{CHANNEL}', '') FROM job, procrastinate_jobs WHERE queueing_lock = job.lock AND status = 'todo'
"""
# Procrastinate's own does nothing for a worker that was pruned during a pause.
HEARTBEAT = """
    INSERT INTO procrastinate_workers (id) OVERRIDING SYSTEM VALUE VALUES (%(id)s)
    ON CONFLICT (id) DO UPDATE SET last_heartbeat = now()
"""
UPTIME = "SELECT extract(epoch FROM now() - pg_postmaster_start_time())::float8 AS seconds"


def to_columns(job: Job) -> dict[str, str]:
    """The fields are percent-encoded, because jsonb holds neither NUL nor a lone surrogate."""
    args = json.dumps({name: quote(encode(text)) for name, text in job._asdict().items()})
    return {"lock": sha256(args.encode()).hexdigest(), "args": args}


def from_arguments(arguments: dict[str, str]) -> Job:
    return Job(**{name: decode(unquote_to_bytes(text)) for name, text in arguments.items()})
