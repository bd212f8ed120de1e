"""A tuple of results that can also be indexed by a result's id."""

from typing import Protocol, SupportsIndex, TypeVar, overload


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=_HasId)


class ById(tuple[T, ...]):
    """`results["polite"]` is the result with that id. In every other way, and as JSON, it is a tuple."""

    __slots__ = ()

    @overload
    def __getitem__(self, key: SupportsIndex | str, /) -> T: ...
    @overload
    def __getitem__(self, key: slice, /) -> tuple[T, ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice, /) -> T | tuple[T, ...]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        for each in self:
            if each.id == key:
                return each
        raise KeyError(f"{key!r} is not one of {[each.id for each in self]}")

    def __contains__(self, item: object) -> bool:
        return any(each.id == item for each in self) if isinstance(item, str) else super().__contains__(item)
