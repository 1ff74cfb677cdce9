"""Sentence embeddings of the entities' names and descriptions, from a pretrained model."""

from collections.abc import Mapping

import numpy as np

from kgbench.errors import InputError, needing_extra
from kgbench.graph.triples import EntityInfo

_LONGEST_TEXT = 64  # tokens


def texts_of(info: EntityInfo) -> list[str]:
    return [": ".join(filter(None, (info.names.get(label), info.descriptions.get(label)))) for label in info.labels]


def sentence_embeddings(info: EntityInfo, model: str, embedded: Mapping[str, np.ndarray] = {}) -> np.ndarray:
    """(entities, width) float16 of unit length, and zero for an entity without text. `model` is a name or a folder.

    `embedded` has the rows of texts that need not be read again.
    """
    texts = texts_of(info)
    if new := [text for text in dict.fromkeys(texts) if text not in embedded]:
        embedded = {**embedded, **dict(zip(new, _encoded(new, model), strict=True))}
    return np.stack([embedded[text] for text in texts])


def _encoded(texts: list[str], model: str) -> np.ndarray:
    with needing_extra("reranker.text=sentences", "text"):
        from sentence_transformers import SentenceTransformer
    try:
        encoder = SentenceTransformer(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"reranker.sentence_model={model} cannot be loaded: {error}") from error
    encoder.max_seq_length = min(_LONGEST_TEXT, encoder.max_seq_length or _LONGEST_TEXT)
    vectors = encoder.encode(texts, batch_size=64, normalize_embeddings=True, show_progress_bar=False)
    return (vectors * np.array([bool(text) for text in texts])[:, None]).astype(np.float16)
