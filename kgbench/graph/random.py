"""Random numbers as pure functions of their position, so that threads, workers and resuming cannot change them."""

import hashlib

import numpy as np

from kgbench.jit import kernel


def derive_seed(*parts: int | str) -> int:
    """A 62-bit seed for one named stream, such as (seed, stage, epoch, step)."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 2


@kernel()
def scramble(value: np.uint64) -> np.uint64:
    """The SplitMix64 output function."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel()
def random_below(bound: int, seed: int, row: int, draw: int) -> int:
    """The `draw`-th uniform integer in [0, bound) of a row's stream."""
    bits = scramble(scramble(scramble(np.uint64(seed)) + np.uint64(row)) + np.uint64(draw))
    return int(np.int64(bits >> np.uint64(11)) * 2.0**-53 * bound)
