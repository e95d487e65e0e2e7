"""How much a model may reason: the one function that decides it."""

from brabo_core.agents import is_module_developer
from brabo_core.values import frozen

DEFAULT_OUTPUT_TOKENS = 4096
HEADROOM_TOKENS = 4096
CHARACTERS_PER_TOKEN = 4
_AGENTS_THAT_DO_NOT_REASON = frozenset({"qa-automation"})


@frozen
class Reasoning:
    """What to ask of a provider. With neither `off` nor `budget`, no reasoning field is sent."""

    max_tokens: int = DEFAULT_OUTPUT_TOKENS
    """The output cap of the call: the visible output plus the room left for reasoning."""
    off: bool = False
    budget: int | None = None

    def exceeded_by(self, characters: int) -> bool:
        """Whether a stream that has reasoned this many characters is to be aborted."""
        return self.budget is not None and characters > self.budget * CHARACTERS_PER_TOKEN


def decide_reasoning(
    agent: str,
    *,
    model_reasons: bool,
    curated_budget: int | None = None,
    visible_tokens: int = DEFAULT_OUTPUT_TOKENS,
) -> Reasoning:
    """A model that accepts the reasoning parameter gets headroom; that is not a request to reason."""
    if not model_reasons:
        return Reasoning(visible_tokens)
    if is_module_developer(agent) or agent in _AGENTS_THAT_DO_NOT_REASON:
        return Reasoning(visible_tokens + HEADROOM_TOKENS, off=True)
    if curated_budget is not None:
        return Reasoning(visible_tokens + curated_budget, budget=curated_budget)
    return Reasoning(visible_tokens + HEADROOM_TOKENS)
