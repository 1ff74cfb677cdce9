"""How a table is to be read, where the file itself does not say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from kgbench.errors import InputError, unknown

PATH_KEYS = ("path", "test_graph", "nodes", "names")  # of `data`
Columns = str | Sequence[str | int] | Mapping[str, str | int | None]


@dataclass(frozen=True)
class ReadOptions:
    """The meanings are in conf/config.yaml, under `data`."""

    columns: Columns | None = None
    encoding: str | None = None
    na_values: Sequence[str] | None = None
    comments: bool | None = None
    skip_incomplete: bool = False
    relation: str | None = None
    shared_ids: bool | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "ReadOptions":
        keys = [field.name for field in fields(cls)]
        for key in options.keys() - keys:
            raise unknown("option of reading", key, keys)
        return cls(**options)

    def __post_init__(self) -> None:
        for key in ("comments", "skip_incomplete", "shared_ids"):
            if not isinstance(value := getattr(self, key), bool | None):
                raise InputError(f"data.{key} must be true or false, not {value!r}.")
        if not (self.relation is None or (isinstance(self.relation, str) and self.relation.strip())):
            raise InputError(f"data.relation must be a name, such as treats, not {self.relation!r}.")
        if not (self.na_values is None or is_list_of_text(self.na_values)):
            raise InputError(f"data.na_values must be a list, such as [NULL,NA] or [], not {self.na_values!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(
                f"data.encoding={self.encoding} is not an encoding. Give one such as utf-8, cp1250 or shift_jis."
            ) from None


def is_list_of_text(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
