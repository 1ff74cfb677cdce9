"""The API's JSON, as its OpenAPI docs show it."""

from typing import Literal

from pydantic import BaseModel, Field

Verdict = Literal["accepted", "rejected"]


class Reason(BaseModel):
    text: str
    facts: list[tuple[str, str, str]] = Field(description="The supplied facts that it rests on, by label")
    names: dict[str, str] = Field({}, description="By label, the names of those facts' entities that have one")


class Triple(BaseModel):
    head: str
    relation: str
    tail: str


class Fact(Triple):
    head_name: str
    relation_name: str
    tail_name: str
    known: bool = Field(True, description="The graph holds it")
    decision: Verdict | None


class Answer(Fact):
    score: float = Field(description="It orders one query's answers, and does not compare across queries")
    probability: float | None = Field(None, description="That it is true, where the model can tell")
    confidence: float | None = Field(None, description="From a model of an uncertain graph")
    reasons: list[Reason] | None = None


class Doubt(Fact):
    probability: float = Field(description="That it is true, judged with itself left out")
    reasons: list[Reason]
    likelier_head: str | None = Field(None, description="With the tail, a likelier fact to put in its place")
    likelier_tail: str | None = None
    likelier_head_name: str | None = None
    likelier_tail_name: str | None = None
    likelier_probability: float | None = Field(None, description="That it is the right one, if one is")
    likelier_decision: Verdict | None = None


class NewDecision(Triple):
    decision: Verdict | None = Field(description="Whether it is true or false; null takes a decision back")
    probability: float | None = Field(None, ge=0, le=1, description="What the reviewer was shown, for the record")
    reasons: list[str] = Field([], max_length=20, description="Likewise")


class Decision(Fact):
    kind: Literal["suggestion", "fact"] = Field(description="What it was when it was judged")
    time: str
    probability: float | None
    reasons: list[Reason]


class Entity(BaseModel):
    label: str
    name: str
    types: list[str]
    description: str
    facts: int


class Similar(Entity):
    similarity: float
    reasons: list[Reason] = Field(description="What the two share")


class Group(BaseModel):
    relation: str
    side: Literal["head", "tail"] = Field(description="Which end the entity is")
    count: int
    first: list[Fact]


class EntityWithFacts(Entity):
    groups: list[Group]


class Relation(BaseModel):
    label: str
    name: str
    phrase: str = Field(description="As it reads within a sentence")
    facts: int


class About(BaseModel):
    name: str
    model: str
    entities: int
    facts: int
    relations: list[Relation]
    target: list[str]
    hits_at_10: float | None = Field(description="On the test facts")
    probabilities: bool = Field(description="The answers to a query have them")
    explains: bool = Field(description="Answers can come with reasons")
    checks: bool = Field(description="Doubtful facts can be listed")
    decisions: int
    notes: list[str] = Field(description="What to know before trusting the answers")
