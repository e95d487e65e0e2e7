"""Searching a project, and what the team has learnt on it."""

from typing import TYPE_CHECKING

from brabo_app.project.base import PERSON, By, ProjectBase, developer, maintainer
from brabo_core.knowledge.learning import HypothesisDecided, ProfileErased
from brabo_core.policy.access import as_person

if TYPE_CHECKING:
    from brabo_app.views.insights import Insights
    from brabo_app.views.metrics import Metrics
    from brabo_app.work.searching import Search


class Knowledge(ProjectBase):
    async def search(self, query: str, *, limit: int = 10, by: By = PERSON) -> "Search":
        """Up to ten passages of the trunk's files and the team's records, best first. The search is recorded."""
        from brabo_app.work.searching import search

        return await search(self._team(await self._open()), query, limit, as_person(by).name)

    async def rate_hit(self, search: str, hit: int, *, useful: bool, by: By = PERSON) -> None:
        """Hits are numbered from 1."""
        await self._decide(lambda state: [state.searches.rate(search, hit, useful)], as_person(by).name)

    async def metrics(self) -> "Metrics":
        from brabo_app.views.metrics import metrics

        return metrics((await self._open()).state)

    async def insights(self, *, by: By = PERSON) -> "Insights":
        """Whether the Psychologist and Anamnesis are paused, and what they found. Reading it starts nothing."""
        from brabo_app.log.private import load_learnt
        from brabo_app.views.insights import insights

        log, settings = await self._open(), self._wiring.settings
        switches = log.state.run if log.state.running and log.state.run else settings
        learnt, reader = await load_learnt(log), as_person(by).name
        return insights(log.state, learnt, reader, psychologist=switches.psychologist, anamnesis=switches.anamnesis)

    async def decide_hypothesis(self, id: str, *, accepted: bool, by: By = PERSON) -> None:
        """An accepted one reaches the agents. One about a person is theirs alone to decide."""
        from brabo_app.log.private import changing_learnt

        name, log = developer(by), await self._open()
        async with changing_learnt(log) as learnt:
            hypothesis = learnt.find(id, name)
            learnt.decide(hypothesis, accepted=accepted)
            if not hypothesis.of_person:  # what someone makes of one about themselves is as private as it is
                await log.record(HypothesisDecided(hypothesis.id, accepted), actor=maintainer(by))

    async def erase_profile(self, *, opt_out: bool | None = None, by: By = PERSON) -> None:
        """Really remove the caller's levels, and the hypotheses about them or drawn from what they did.

        With `opt_out` true none is made again, and with false they may be. Left out, that choice stays as it was.
        """
        from brabo_app.log.private import changing_learnt

        name, log = as_person(by).name, await self._open()
        async with changing_learnt(log) as learnt:
            learnt.erase(name)
            stays_out = name in log.state.learning.opted_out if opt_out is None else opt_out
            await log.record(ProfileErased(stays_out), actor=name)

    async def roll_back_instructions(self, role: str, version: int, *, by: By = PERSON) -> None:
        """Put an earlier patch in force again, as a new version. Version 0 is no patch."""
        await self._decide(lambda state: [state.learning.roll_back(role, version)], maintainer(by))
