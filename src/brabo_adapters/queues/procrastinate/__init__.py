"""Jobs in PostgreSQL, run by Procrastinate's workers in any number of processes."""

from brabo_adapters.queues.procrastinate.queue import ProcrastinateQueue

__all__ = ["ProcrastinateQueue"]
