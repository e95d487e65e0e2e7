"""The tools for the project's index."""

from brabo_app.tools.tool import Context, Sourced, Tool
from brabo_app.work import searching
from brabo_app.work.seat import Seat
from brabo_core.knowledge.searches import MAX_HITS_BYTES
from brabo_core.turn.prose import Prose
from brabo_core.turn.sources import Source

_CUT = "[Cut: {} more hits did not fit.]"


async def rag_search(query: Prose, at: Context[Seat], top_k: int = 5) -> Sourced:
    """Find the passages of the trunk's code and docs, and of the team's records, that best answer a question."""
    seat = at.value
    found = await searching.search(seat.team, query, top_k, seat.agent, seat.thread)
    head = f"Lexical only, so use the words that the text would: {found.degraded}\n" if found.degraded else ""
    parts, sources = [f"{head}Search {found.id}: {len(found.hits)} hits."], list[Source]()
    room = MAX_HITS_BYTES - len(parts[0].encode(errors="replace")) - len(_CUT) - 2
    for number, hit in enumerate(found.hits, 1):
        part = f"Hit {number}, {hit.path}:{hit.line}\n{hit.text}"
        if (room := room - len(part.encode(errors="replace")) - 2) < 0:
            parts.append(_CUT.format(len(found.hits) - len(sources)))
            break
        parts.append(part)
        sources.append(Source(f"{hit.path}:{hit.line}", hit.path))
    return Sourced("\n\n".join(parts), sources)


async def rag_feedback(search_id: str, hit: int, useful: bool, at: Context[Seat]) -> str:
    """Say whether one hit of a search helped. It is optional."""
    await at.value.create(lambda state: state.searches.rate(search_id, hit, useful))
    return "Recorded."


RAG_SEARCH = Tool.of(rag_search, read_only=True)
RAG_FEEDBACK = Tool.of(rag_feedback)
