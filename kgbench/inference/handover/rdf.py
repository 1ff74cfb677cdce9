"""RDF as N-Triples, which every parser reads, and the decisions as a SPARQL update."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.inference.decisions import ACCEPTED, FACT, REJECTED, SUGGESTION, Decision

_RDF, _XSD = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2001/XMLSchema#"
_LABEL, _OURS = "<http://www.w3.org/2000/01/rdf-schema#label>", "urn:kgbench:review:"
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|urn:")  # unlike CHEBI:15377, which only looks like an IRI
_NOT_IN_IRI = re.compile(r'[\x00-\x20\x7f-\x9f<>"{}|^`\\]|%(?![0-9A-Fa-f]{2})')
Terms = tuple[str, str, str]


def rdf_files(rows: list[Decision], dataset: Dataset, base_iri: str) -> dict[str, str]:
    """A label that is no IRI gets one under `base_iri`."""
    if not _SCHEME.match(base_iri) or _NOT_IN_IRI.search(base_iri):
        raise InputError(f"{base_iri!r} is no IRI to build on. Give one such as https://example.org/id/.")
    is_rdf = all(_SCHEME.match(label) for label in dataset.relations) and any(map(_ADDRESS.match, dataset.relations))

    def term(label: str, is_entity: bool = True) -> str:
        if is_entity and label in dataset.literals:
            return dataset.literals[label]
        if is_entity and is_rdf and label.startswith("_:"):
            return f"_:b{hashlib.sha256(label.encode()).hexdigest()[:16]}"
        if (_SCHEME if is_rdf else _ADDRESS).match(label):
            return f"<{_NOT_IN_IRI.sub(lambda found: quote(found[0]), label)}>"
        return f"<{base_iri}{quote(label, safe=':/')}>"

    stated = [(row, (term(row.head), term(row.relation, False), term(row.tail))) for row in rows]
    # No other document can point at a blank node, and a literal is no subject. Such rows are only described.
    plain = [(row, terms) for row, terms in stated if terms[0][0] == "<" and terms[2][0] != "_"]
    added = _lines(terms for row, terms in plain if (row.kind, row.decision) == (SUGGESTION, ACCEPTED))
    removed = _lines(terms for row, terms in plain if (row.kind, row.decision) == (FACT, REJECTED))
    labels = dict.fromkeys(label for row in rows for label in row.triple[::2] if label in dataset.names)
    described = [triple for row, terms in stated for triple in _described(row, terms)]
    described += [(term(label), _LABEL, _text(dataset.names[label])) for label in labels if term(label)[0] != '"']
    return {
        "add.nt": added,
        "remove.nt": removed,
        "update.ru": f"DELETE DATA {{\n{removed}}};\nINSERT DATA {{\n{added}}}\n",
        "review.nt": _lines(described),
    }


def _described(row: Decision, terms: Terms) -> Iterator[Terms]:
    """As an rdf:Statement, which does not claim that it is true."""
    statement = f"<{_OURS}{hashlib.sha256(' '.join(terms).encode()).hexdigest()[:32]}>"
    yield statement, f"<{_RDF}type>", f"<{_RDF}Statement>"
    for role, term in zip(("subject", "predicate", "object"), terms, strict=True):
        yield statement, f"<{_RDF}{role}>", term
    texts = [("kind", row.kind), ("decision", row.decision), ("time", row.time)]
    for name, text in [*texts, *(("reason", reason) for reason in row.reasons)]:
        if text:
            yield statement, f"<{_OURS}{name}>", _text(text)
    if row.probability is not None:
        yield statement, f"<{_OURS}probability>", f'"{row.probability:.4g}"^^<{_XSD}double>'


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # N-Triples has all of JSON's escapes


def _lines(triples: Iterable[Terms]) -> str:
    return "".join(f"{' '.join(terms)} .\n" for terms in triples)
