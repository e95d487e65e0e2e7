"""An agent in a process of its own: `agent_process.py URL FOLDER ACTION...`."""

import os
import signal
import sys
from pathlib import Path

from brabo_app import Agent, Tool

url, folder, *actions = sys.argv[1:]


def send(what: str):
    with Path(folder, "effects").open("a") as effects:
        print(what, file=effects)
    if what == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    return f"sent {what}"


tools = [send, Tool.of(send, name="pay", needs_approval=True)]
with Agent("openai-compatible:m", base_url=url, tools=tools, store=f"sqlite:///{folder}/agent.db") as agent:
    for action in actions:
        if action == "approve":
            agent.sync(agent.approve, "s")
        else:
            result = agent.sync(agent.resume, "s") if action == "resume" else agent.run_sync(action, session="s")
            print(f"pending {result.pending.tool}" if result.pending else result.text, flush=True)
