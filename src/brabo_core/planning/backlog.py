"""Business rules, and the epics and stories that cover them. Nothing is deleted: it is retired or archived."""

from typing import ClassVar

from attrs import evolve, field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_items, checked_text, find, new_title
from brabo_core.values import define, frozen


@frozen
class BusinessRule(Event):
    type: ClassVar = "artifact.business_rule"
    id: str
    title: str
    description: str


@frozen
class RuleRetired(Event):
    type: ClassVar = "artifact.business_rule_retired"
    rule: str
    reason: str
    replaced_by: str = ""
    question: str = ""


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
    nonfunctional: tuple[str, ...] = ()
    """Requirements of performance or security, which have a reviewer of their own."""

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
class StoryUpdated(Event):
    type: ClassVar = "backlog.story_updated"
    story: Story
    previous_title: str
    question: str = ""
    """The answered question that let a ready story be corrected."""


@frozen
class StoryArchived(Event):
    type: ClassVar = "backlog.story_archived"
    story: str
    reason: str
    tasks: tuple[str, ...] = ()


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
    retired: dict[str, RuleRetired] = field(factory=dict)
    epics: dict[str, Epic] = field(factory=dict)
    stories: dict[str, Story] = field(factory=dict)
    archived: dict[str, Story] = field(factory=dict)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case BusinessRule():
                self.rules[event.id] = event
            case RuleRetired():
                del self.rules[event.rule]
                self.retired[event.rule] = event
                for story in self.citing(event.rule):
                    rules = (event.replaced_by if id == event.rule else id for id in story.rules)
                    self.stories[story.id] = evolve(story, rules=tuple(dict.fromkeys(filter(None, rules))))
            case Epic():
                self.epics[event.id] = event
            case Story():
                self.stories[event.id] = event
            case StoryUpdated():
                self.stories[event.story.id] = event.story
            case StoryArchived():
                self.archived[event.story] = self.stories.pop(event.story)
            case StoryModulesAssigned():
                story = self.stories[event.story]
                self.stories[story.id] = evolve(story, modules=event.modules, ready=story.ready and bool(event.modules))
            case StoriesPromoted():
                self.stories.update({id: evolve(self.stories[id], ready=True) for id in event.stories})

    @property
    def rules_recorded(self) -> int:
        return len(self.rules) + len(self.retired)

    def citing(self, rule: str) -> list[Story]:
        return [story for story in self.stories.values() if rule in story.rules]

    def rule(self, id: str) -> BusinessRule:
        if retired := self.retired.get(id.strip().upper()):
            instead = f"; use {retired.replaced_by}" if retired.replaced_by else ""
            raise Refusal("rule_retired", f"{retired.rule} has been retired{instead}.")
        return find(self.rules, id, "rule")

    def story(self, id: str) -> Story:
        if archived := self.archived.get(id.strip().upper()):
            raise Refusal("story_archived", f"{archived.id} has been archived; use another story or create one.")
        return find(self.stories, id, "story")

    def record_rule(self, title: str, description: str) -> BusinessRule:
        title = new_title(title, self.rules.values(), "rule")
        return BusinessRule(f"R{self.rules_recorded + 1}", title, checked_text(description, "description"))

    def create_epic(self, title: str) -> Epic:
        return Epic(f"E{len(self.epics) + 1}", new_title(title, self.epics.values(), "epic"))

    def create_story(self, draft: Story) -> Story:
        epic, id = find(self.epics, draft.epic, "epic").id, f"S{len(self.stories) + len(self.archived) + 1}"
        return self.checked(evolve(draft, id=id, epic=epic))

    def checked(self, story: Story) -> Story:
        others = (each for each in self.stories.values() if each.id != story.id)
        return evolve(
            story,
            title=new_title(story.title, others, "story"),
            description=checked_text(story.description, "description"),
            rules=tuple(dict.fromkeys(self.rule(id).id for id in story.rules)),
            requirements=checked_items(story.requirements, "requirements"),
            nonfunctional=checked_items(story.nonfunctional, "performance and security requirements"),
            definition_of_ready=checked_items(story.definition_of_ready, "definition of ready"),
            definition_of_done=checked_items(story.definition_of_done, "definition of done"),
        )

    def promote(self, *ids: str) -> list[Event]:
        drafts = [story for story in map(self.story, dict.fromkeys(ids)) if not story.ready]
        if lacking := next((story for story in drafts if story.lacks), None):
            message = f"{lacking.id} is not ready: it lacks {', '.join(lacking.lacks)}. The PO can complete it."
            raise Refusal("story_not_ready", message)
        return [StoriesPromoted(tuple(story.id for story in drafts))] if drafts else []


BACKLOG_EVENTS = (
    BusinessRule, RuleRetired, Epic, Story, StoryUpdated, StoryArchived, StoryModulesAssigned, StoriesPromoted,
)  # fmt: skip
