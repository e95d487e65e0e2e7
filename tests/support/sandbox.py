from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from support import absent


async def working_bubblewrap():
    broker = BubblewrapBroker()
    if problem := await broker.problem():
        absent(problem)
    return broker
