"""The error that the user can fix."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

_OUT_OF_MEMORY = ("can't allocate memory", "CUDA out of memory")


class InputError(ValueError):
    """Bad input. The command line prints the message, which names cause and remedy, and exits with status 2."""


@contextmanager
def explained() -> Iterator[None]:
    """Turn what the machine refuses into an InputError."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{error}. Check the path, its permissions and the free space.") from error
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError) and not any(words in str(error) for words in _OUT_OF_MEMORY):
            raise
        raise InputError(
            "This does not fit in memory. Lower model.width, a stage's batch_size or negatives.n."
        ) from error


def listed(names: Sequence[str], shown: int) -> str:
    """The first few, and how many more there are."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def unknown(
    kind: str, name: str, valid: Iterable[str], hint: str = "", close: Iterable[str] | None = None
) -> InputError:
    """The error for a mistyped name, offering the nearest valid ones. `close` narrows the search among very many."""
    options = sorted(valid)
    by_folded = {option.casefold(): option for option in (options if close is None else sorted(close))}
    nearest = [by_folded[match] for match in difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.5)]
    completions = [option for folded, option in by_folded.items() if name and folded.startswith(name.casefold())]
    nearest = list(dict.fromkeys(completions[:1] + nearest))[:3]
    if nearest:
        remedy = f"Did you mean {' or '.join(map(repr, nearest))}?"
    else:
        remedy = f"Choose from: {listed(options, 40 if close is None else 20)}."
    return InputError(f"Unknown {kind} {name!r}. {remedy} {hint}".rstrip())


def non_finite_scores() -> InputError:
    return InputError("A score is NaN or infinite, so it has no rank. If training diverged, lower the learning rate.")


def lacks_extra(job: str, extra: str) -> InputError:
    return InputError(f"{job} needs kgbench's `{extra}` extra. In a clone of kgbench, run: pip install '.[{extra}]'")


@contextmanager
def needing_extra(job: str, extra: str) -> Iterator[None]:
    """Around the import of an optional package."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise lacks_extra(job, extra) from error
