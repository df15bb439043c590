"""Spans in memory. The open ones are a context variable, so each thread and task has its own."""

from __future__ import annotations

import sys
import threading
from contextvars import ContextVar
from time import monotonic_ns

MAX_DEPTH = 256
MAX_EXTRAS = 64
MAX_SPANS = 2_000_000
MAX_TEXT_LENGTH = 4096


class Record:
    __slots__ = ("parent", "message", "extras", "thread", "number", "start", "end")

    def __init__(self, parent: Record | None, message: object, extras: dict[str, object]) -> None:
        self.parent = parent
        self.message = to_text(message)
        self.extras = {key: to_text(value) for key, value in list(extras.items())[:MAX_EXTRAS]}
        self.thread = threading.get_native_id()
        self.number = -1  # Given when it is first written.
        self.start = monotonic_ns()
        self.end = 0  # While it is open.


class Level:
    """One depth of nesting. A mark gives it a new part."""

    __slots__ = ("handle", "owner", "outer", "depth", "part")

    def __init__(self, handle: object, outer: Level | None, part: Record | None) -> None:
        self.handle = handle
        self.owner = current_owner() if handle else None
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 1
        self.part = part  # None if it was dropped.


records: list[Record] = []
n_dropped = 0
_innermost: ContextVar[Level | None] = ContextVar("pavcore", default=None)


def to_text(value: object) -> str:
    """Never raises, or a program would fail only on the day that spans are turned on."""
    try:
        return str(value)[:MAX_TEXT_LENGTH]
    except Exception:
        return f"<{type(value).__name__}>"


def current_owner() -> tuple[int, int]:
    """The thread and the task. A task starts out with the spans of whoever made it."""
    asyncio = sys.modules.get("asyncio")
    try:
        task = asyncio.current_task() if asyncio else None
    except (RuntimeError, AttributeError):  # No loop runs, or asyncio is still loading.
        task = None
    return threading.get_ident(), id(task)


def innermost() -> Record | None:
    level = _innermost.get()
    while level and not level.part:
        level = level.outer
    return level.part if level else None


def add(
    parent: Record | None, message: str, extras: dict[str, object], fits: bool
) -> Record | None:
    global n_dropped
    if not fits or len(records) >= MAX_SPANS:
        n_dropped += 1
        return None
    record = Record(parent, message, extras)
    records.append(record)
    return record


def begin(handle: object, message: str, extras: dict[str, object]) -> Level:
    outer = _innermost.get()
    fits = not outer or outer.depth < MAX_DEPTH
    level = Level(handle, outer, add(innermost(), message, extras, fits))
    _innermost.set(level)
    return level


def end(handle: object, latest: Level) -> None:
    """Generators end their spans in any order, and perhaps in another task."""
    level = _innermost.get()
    while level and (level.handle is not handle or has_ended(level)):
        level = level.outer
    part = (level or latest).part
    if part and not part.end:
        part.end = monotonic_ns()
    (level or latest).handle = None
    level = _innermost.get()
    owner = current_owner()
    while level and has_ended(level) and level.owner == owner:
        level = level.outer
    _innermost.set(level)


def has_ended(level: Level) -> bool:
    return level.handle is None


def mark(message: str, extras: dict[str, object]) -> None:
    level = _innermost.get()
    previous = level.part if level and level.handle and level.owner == current_owner() else None
    part = add(previous.parent if previous else None, message, extras, previous is not None)
    if level and previous and part:
        previous.end = part.start
        level.part = part


def adopt(parent: Level | None) -> None:
    level = Level(None, None, parent.part) if parent else None
    if level and parent:
        level.depth = parent.depth
    _innermost.set(level)


def is_idle() -> bool:
    return all(record.end for record in records)


def forget() -> None:
    """In a forked child, which starts with none."""
    global n_dropped
    records.clear()
    n_dropped = 0
    _innermost.set(None)
