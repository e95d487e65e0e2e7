"""One project's facade, in parts by subject."""

from brabo_app.project.delivery import Delivery
from brabo_app.project.knowledge import Knowledge
from brabo_app.project.planning import Planning
from brabo_app.project.reading import Reading
from brabo_app.project.running import Running
from brabo_app.project.sandbox import Sandboxing
from brabo_app.project.storing import Storing
from brabo_app.project.watching import Watching

__all__ = ["Project"]


class Project(Running, Reading, Planning, Delivery, Sandboxing, Knowledge, Storing, Watching):
    """Decisions may be made while a run is going, in this process or another, or between runs.

    Each takes `by`: a `Person` with their role, or only the owner's name. It raises `Refusal` without writing if
    the role or the rule says no.
    """
