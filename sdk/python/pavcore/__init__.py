"""Named, nested measurements of a program's steps.

    @pavcore.span("Build")
    def build(path):
        with pavcore.span("Parse", file=path):
            parse(path)
            pavcore.mark("Optimise")
            ...

Run the program with PAVCORE_SPANS=FILE, and it writes its spans there when it exits, with those of
its children. Without that, a span does nothing.
"""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, Callable, TypeVar, cast

from . import _record

if TYPE_CHECKING:
    from ._session import Session

__all__ = ["Span", "adopt", "dump", "is_on", "mark", "merge", "span", "start"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_session: Session | None = None


class Span:
    """What span() gives: a context manager, and a decorator."""

    __slots__ = ("_message", "_extras", "_level")

    def __init__(self, message: str, extras: dict[str, object]) -> None:
        self._message = message
        self._extras = extras
        self._level: _record.Level | None = None

    def __enter__(self) -> Span:
        if _session is not None:
            self._level = _record.begin(self, self._message, self._extras)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._level is not None:
            _record.end(self, self._level)
            if _session is not None:
                _session.note_end()

    def __call__(self, function: _Function) -> _Function:
        import inspect  # It is slow to load.

        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator runs in pieces; put `with pavcore.span(...)` inside it")
        message, extras = self._message, self._extras

        def timed(*args: Any, **kwargs: Any) -> Any:
            if _session is None:
                return function(*args, **kwargs)
            with Span(message, extras):
                return function(*args, **kwargs)

        async def timed_coroutine(*args: Any, **kwargs: Any) -> Any:
            with Span(message, extras):
                return await function(*args, **kwargs)

        wrapper = timed_coroutine if inspect.iscoroutinefunction(function) else timed
        return cast(_Function, functools.wraps(function)(wrapper))


def span(message: str, /, **extras: object) -> Span:
    """Times a block, or each call of a function. The extras are turned into text as it begins."""
    if callable(message):
        raise TypeError('a span needs a message, as in @pavcore.span("Build")')
    return Span(message, extras)


def mark(message: str, /, **extras: object) -> None:
    """Ends the innermost span of this thread or task, and starts the next part in its place."""
    if _session is not None:
        _record.mark(message, extras)


def adopt(parent: Span | None) -> None:
    """Puts this thread's next spans under one of another thread. Without that, they are roots."""
    if _session is not None:
        _record.adopt(parent._level if parent else None)


def is_on() -> bool:
    """Whether spans are being taken."""
    return _session is not None


def start(path: str | os.PathLike[str]) -> None:
    """Turns spans on, as PAVCORE_SPANS=path would have. If they are on, it does nothing."""
    global _session
    if _session is None:
        from ._session import Session

        _session = Session(os.fspath(path))


def merge(path: str | os.PathLike[str]) -> None:
    """Puts the spans of a dump under the innermost one. Raises OSError or ValueError."""
    if _session is not None:
        _session.merge(os.fspath(path))


def dump() -> None:
    """Writes the dump now, as before os.exec or os._exit. A later one replaces it."""
    if _session is not None:
        _session.dump()


def _start_from_environment() -> None:
    path = os.environ.get("PAVCORE_SPANS")
    if not path:
        return
    try:
        start(path)
    except (OSError, ValueError) as error:
        from ._session import complain

        complain(f"{path}: cannot take spans: {error}")


_start_from_environment()
