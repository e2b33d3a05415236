"""A cached property for threads."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class remembered(cached_property[T]):
    """Before Python 3.12, `cached_property` has one lock for all instances, so hosts would wait for each other."""

    def __set_name__(self, owner: type[Any], name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = nullcontext()
