"""Business rules, and the epics and stories that cover them."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import define, evolve, field, frozen

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_text, find, new_title


@frozen
class BusinessRule(Event):
    type: ClassVar = "artifact.business_rule"
    id: str
    title: str
    description: str


@frozen
class Epic(Event):
    type: ClassVar = "backlog.epic_created"
    id: str
    title: str


@frozen
class Story(Event):
    type: ClassVar = "backlog.story_created"
    id: str
    epic: str
    title: str
    description: str = ""
    rules: tuple[str, ...] = ()
    requirements: tuple[str, ...] = ()
    definition_of_ready: tuple[str, ...] = ()
    definition_of_done: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    ready: bool = False

    @property
    def lacks(self) -> list[str]:
        """What keeps it from being ready."""
        parts = {
            "a business rule": self.rules,
            "a functional requirement": self.requirements,
            "a definition of ready": self.definition_of_ready,
            "a definition of done": self.definition_of_done,
        }
        return [name for name, part in parts.items() if not part]


@frozen
class StoryModulesAssigned(Event):
    type: ClassVar = "backlog.story_modules_assigned"
    story: str
    modules: tuple[str, ...] = ()


@frozen
class StoriesPromoted(Event):
    type: ClassVar = "backlog.stories_promoted"
    stories: tuple[str, ...]


@define
class Backlog:
    rules: dict[str, BusinessRule] = field(factory=dict)
    epics: dict[str, Epic] = field(factory=dict)
    stories: dict[str, Story] = field(factory=dict)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case BusinessRule():
                self.rules[event.id] = event
            case Epic():
                self.epics[event.id] = event
            case Story():
                self.stories[event.id] = event
            case StoryModulesAssigned():
                story = self.stories[event.story]
                self.stories[story.id] = evolve(story, modules=event.modules, ready=story.ready and bool(event.modules))
            case StoriesPromoted():
                self.stories.update({id: evolve(self.stories[id], ready=True) for id in event.stories})

    @property
    def uncovered(self) -> list[str]:
        covered = {rule for story in self.stories.values() for rule in story.rules}
        return [id for id in self.rules if id not in covered]

    def record_rule(self, title: str, description: str) -> BusinessRule:
        title = new_title(title, self.rules.values(), "rule")
        return BusinessRule(f"R{len(self.rules) + 1}", title, checked_text(description, "description"))

    def create_epic(self, title: str) -> Epic:
        return Epic(f"E{len(self.epics) + 1}", new_title(title, self.epics.values(), "epic"))

    def create_story(
        self,
        epic: str,
        title: str,
        description: str,
        *,
        rules: Sequence[str],
        requirements: Sequence[str],
        definition_of_ready: Sequence[str],
        definition_of_done: Sequence[str],
    ) -> Story:
        story = Story(
            f"S{len(self.stories) + 1}",
            find(self.epics, epic, "epic").id,
            new_title(title, self.stories.values(), "story"),
            checked_text(description, "description"),
            tuple(dict.fromkeys(find(self.rules, rule, "rule").id for rule in rules)),
            _items(requirements),
            _items(definition_of_ready),
            _items(definition_of_done),
        )
        if story.lacks:
            raise Refusal("story_not_ready", f"A story needs {', '.join(story.lacks)}. Send it again with that.")
        return story


def _items(items: Sequence[str]) -> tuple[str, ...]:
    return tuple(checked_text(item, "item of a list") for item in items)


BACKLOG_EVENTS = (BusinessRule, Epic, Story, StoryModulesAssigned, StoriesPromoted)
