"""The routes of the JSON API. Their docstrings are its docs."""

import asyncio
from collections.abc import Awaitable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from kgbench.inference.handover.bundle import BASE_IRI, ID_PROPERTY, files_of, with_suggestions, zipped
from kgbench.inference.serve import schemas
from kgbench.inference.serve.batching import Options
from kgbench.inference.serve.rows import Row
from kgbench.inference.serve.service import Service

_PATIENCE = 1.0  # seconds, after which a long list is said to be pending
_PENDING: dict[int | str, dict[str, Any]] = {202: {"description": "The list is being made. Ask again."}}


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]
Top = Annotated[int, Query(ge=1, le=1000)]
_QUICK_FACTS = 200_000
router = APIRouter(prefix="/api")


@router.get("/predict", tags=["Predict"], response_model=list[schemas.Answer], response_model_exclude_unset=True)
async def predict(
    service: Served,
    head: str | None = None,
    relation: str | None = None,
    tail: str | None = None,
    top: Top = 10,
    known: Annotated[bool, Query(description="Keep in the facts that the graph holds")] = False,
    explain: Annotated[bool, Query(description="Add the reasons")] = False,
    type: Annotated[str | None, Query(description="Only entities of this type answer")] = None,
    probability: Annotated[bool | None, Query(description="Give every answer one, even where that is slow")] = None,
) -> list[Row]:
    """Give two of head, relation and tail to rank the third, or all three to score that fact.

    With one or none, the whole graph is searched, which can take minutes. No rejected suggestion is listed.

    Asked from the side of a relation that has more answers, each answer's probability takes a query of its own. There
    it is null on a graph of over 200,000 facts, unless you ask for it or for the reasons.
    """
    if probability is None:
        probability = sum(map(len, service.run.dataset.splits)) <= _QUICK_FACTS
    options = Options(top, known, explain, type, probability or explain)
    return await service.predict((head or None, relation or None, tail or None), options)


@router.get(
    "/suggestions",
    tags=["Predict"],
    response_model=list[schemas.Answer],
    response_model_exclude_unset=True,
    responses=_PENDING,
)
async def suggestions(
    service: Served,
    relation: Annotated[str | None, Query(description="By default the run's target, or all")] = None,
    top: Top = 50,
) -> Any:
    """The most probable new facts that have no decision yet."""
    return await _unless_pending(service.suggestions(relation, top))


@router.get("/doubts", tags=["Predict"], response_model=list[schemas.Doubt], responses=_PENDING)
async def doubtful_facts(service: Served, top: Top = 50) -> Any:
    """The supplied facts most likely to be wrong that have no decision yet."""
    return await _unless_pending(service.doubts(top))


@router.get("/run", tags=["Graph"], response_model=schemas.About)
async def about_the_run(service: Served) -> Row:
    return service.about()


@router.get("/search", tags=["Graph"], response_model=list[schemas.Entity])
def search(service: Served, q: Annotated[str, Query(max_length=500)], top: Top = 10) -> list[Row]:
    """Entities by any part of their name or label, whatever its case and accents; failing that, near spellings."""
    return list(map(service.entity, service.index.find(q, top)))


@router.get("/entity", tags=["Graph"], response_model=schemas.EntityWithFacts)
def entity(service: Served, entity: str) -> Row:
    """An entity, and its first facts of each relation."""
    return service.entity_with_facts(entity)


@router.get("/entity/facts", tags=["Graph"], response_model=list[schemas.Fact])
def facts_of_an_entity(
    service: Served,
    entity: str,
    relation: str,
    side: Literal["head", "tail"] = "head",
    offset: Annotated[int, Query(ge=0)] = 0,
    top: Top = 50,
) -> list[Row]:
    return service.facts(entity, relation, side, offset, top)


@router.get(
    "/entity/suggestions", tags=["Predict"], response_model=list[schemas.Answer], response_model_exclude_unset=True
)
async def suggestions_about_an_entity(service: Served, entity: str, top: Top = 20) -> list[Row]:
    """The best answers under the relations that entities like it have."""
    return await service.suggestions_about(entity, top)


@router.get("/entity/similar", tags=["Graph"], response_model=list[schemas.Similar])
async def similar_entities(service: Served, entity: str, top: Top = 10) -> list[Row]:
    return await service.similar(entity, top)


@router.get("/links", tags=["Graph"], response_model=list[schemas.Fact])
def links(service: Served, head: str, tail: str) -> list[Row]:
    """A few facts that join two entities, directly or through a neighbour of both."""
    return service.links(head, tail)


@router.get("/decisions", tags=["Review"], response_model=list[schemas.Decision])
def decisions(service: Served) -> list[Row]:
    """Those that stand, the newest first."""
    return service.decisions()


@router.post("/decisions", tags=["Review"])
def decide(service: Served, new: schemas.NewDecision) -> dict[str, int]:
    """Accept or reject a suggestion or a supplied fact, or undo that. It is on disk before the answer is sent."""
    service.review.decide((new.head, new.relation, new.tail), new.decision, new.probability, new.reasons)
    return {"decisions": len(service.review.log.standing())}


@router.get("/download", tags=["Review"], response_class=Response)
async def download(
    service: Served,
    format: Literal["xlsx", "csv", "neo4j", "rdf"] = "xlsx",
    suggestions: Annotated[int, Query(ge=0, le=1000, description="How many open ones to add")] = 0,
    relation: Annotated[str | None, Query(description="Of the suggestions")] = None,
    id_property: str = ID_PROPERTY,
    base_iri: str = BASE_IRI,
) -> Response:
    """The decisions, as `kgbench handover` writes them. The files for Neo4j and RDF come zipped."""
    found = await service.suggestions(relation, suggestions) if suggestions else []
    rows = with_suggestions(service.review, found, suggestions)
    files = await run_in_threadpool(files_of, format, rows, service.review, base_iri, id_property)
    name, content = next(iter(files.items())) if len(files) == 1 else (f"review-{format}.zip", zipped(files))
    return Response(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, "application/octet-stream")


async def _unless_pending(rows: Awaitable[list[Row]]) -> Any:
    try:
        return await asyncio.wait_for(rows, _PATIENCE)
    except TimeoutError:
        return JSONResponse({"detail": "The list is being made. Ask again."}, 202)
