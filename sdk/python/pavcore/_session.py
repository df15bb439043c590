"""Where spans go. The outermost process writes the file that was asked for. Each of its descendants
leaves a dump in a folder beside that, for its nearest ancestor to merge, as sdk/span does."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import itertools
import json
import math
import os
import re
import stat
import sys
import threading
import time
from typing import Any, Iterator, NamedTuple

from . import _family, _record
from ._record import Record

Spans = dict[str, dict[str, Any]]


class Import(NamedTuple):
    baseline: float
    spans: Spans
    parent: Record | None = None


def complain(message: str) -> None:
    print("pavcore-span:", re.sub(r"[\0-\x1f\x7f]", "?", message), file=sys.stderr)


def read_dump(path: str) -> Import:
    try:
        with open(path, "rb") as file:
            spans = json.load(file)
        baseline = spans.pop("__meta__")["baseline"]
        times = [span[key] for span in spans.values() for key in ("tstart", "tend")]
        if all(map(math.isfinite, [baseline, *times])):
            return Import(baseline, spans)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
        pass
    raise ValueError("it is not a whole dump")


def write_dump(path: str, baseline: float, spans: Spans) -> None:
    draft = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with open(draft, "x", encoding="ascii") as file:
            json.dump({**spans, "__meta__": {"baseline": baseline}}, file, indent=4)
        os.replace(draft, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    while True:
        try:
            fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except PermissionError:
            if not os.path.exists(path):
                raise
            fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)  # It is another user's.
        with contextlib.suppress(OSError):  # Without locks, a dump is still better than none.
            fcntl.flock(fd, fcntl.LOCK_EX)
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(fd), os.stat(path)):
                break
        os.close(fd)  # The last holder has removed it.
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)
        os.close(fd)


def is_pool_worker() -> bool:
    multiprocessing = sys.modules.get("multiprocessing.process")
    return bool(multiprocessing and multiprocessing.current_process().daemon)


class Session:
    def __init__(self, setting: str) -> None:
        self.path = os.path.join(os.getcwd(), setting)
        # A dump is renamed into place, which must not befall a device, a pipe or a link to one.
        if os.path.lexists(self.path) and not stat.S_ISREG(os.lstat(self.path).st_mode):
            raise ValueError("it is not a regular file")
        # A child that was given a file of its own writes that.
        parent = re.fullmatch(
            rf"(\d+):({re.escape(self.path)}\.[0-9a-f]{{16}}\.parts)",
            os.environ.get("PAVCORE_SPANS_PARENT", ""),
        )
        self.outbox = parent[2] if parent else ""  # The parent's inbox.
        self.spawning_thread = _family.spawning_thread(int(parent[1])) if parent else 0
        self.forking_thread = 0
        self.earlier: Import | None = None  # Read once, or a second dump would repeat itself.
        self.begin()
        if not parent:
            self.tag, self.has_rival = _family.find_run(setting)
        atexit.register(self.finish)
        os.register_at_fork(before=self.before_fork, after_in_child=self.after_fork)

    def begin(self) -> None:
        self.lock = threading.RLock()
        self.baseline, self.origin = time.time(), time.monotonic_ns()
        self.name = os.urandom(8).hex()
        self.tag = int(self.name[:8], 16)  # Starts every id.
        self.numbers = itertools.count(int.from_bytes(os.urandom(7), "big"))
        self.imports: dict[tuple[float, str], Import] = {}
        self.n_parts = 0
        self.inbox = f"{self.path}.{self.name}.parts"
        os.environ["PAVCORE_SPANS"] = self.path
        os.environ["PAVCORE_SPANS_PARENT"] = f"{os.getpid()}:{self.inbox}"
        # Its forked children leave by os._exit, and clear their finalisers as they start.
        util = sys.modules.get("multiprocessing.util")
        if util:
            util.register_after_fork(self, Session.finish_with_multiprocessing)
            if sys.modules["multiprocessing.process"].parent_process():
                self.finish_with_multiprocessing()

    def finish_with_multiprocessing(self) -> None:
        sys.modules["multiprocessing.util"].Finalize(None, self.finish, exitpriority=-1000)

    def before_fork(self) -> None:
        self.forking_thread = threading.get_native_id()

    def after_fork(self) -> None:
        _record.forget()
        self.outbox, self.spawning_thread = self.inbox, self.forking_thread
        self.begin()

    # ---- Other processes' dumps ----

    def add(self, dump: Import) -> None:
        """One that comes again, perhaps with more in it, takes the place of its earlier self."""
        self.imports[dump.baseline, next(iter(dump.spans), "")] = dump

    def merge(self, path: str) -> None:
        dump = read_dump(path)._replace(parent=_record.innermost())
        with self.lock:
            self.add(dump)

    def span_at(self, thread: int, unix_time: float) -> Record | None:
        """The latest span that was open on a thread, or on any if that is 0, as a child began."""
        now = self.origin + (unix_time - self.baseline) * 1e9
        for record in reversed(_record.records[:]):
            if thread in (0, record.thread) and record.start <= now <= (record.end or now):
                return record
        return None

    def collect_children(self) -> None:
        """A child's dump is called THREAD-RANDOM.json."""
        for name in sorted(os.listdir(self.inbox)) if os.path.isdir(self.inbox) else []:
            path = os.path.join(self.inbox, name)
            if not name.endswith(".json"):
                continue
            try:
                dump = read_dump(path)
                thread = int(name.partition("-")[0])
                self.add(dump._replace(parent=self.span_at(thread, dump.baseline)))
                os.unlink(path)
            except (OSError, ValueError) as error:
                complain(f"{path}: cannot merge it: {error}")
        with contextlib.suppress(OSError):
            os.rmdir(self.inbox)

    # ---- The dump ----

    def id_of(self, record: Record | None) -> str | None:
        """A version 4 UUID. Its start tells the run, and its end is unique in the process."""
        if not record:
            return None
        if record.number < 0:
            record.number = next(self.numbers)
        return f"{self.tag:08x}{self.name[8:12]}4{self.name[12:15]}8{record.number:015x}"

    def describe(self, records: list[Record], imports: list[Import], baseline: float) -> Spans:
        spans: Spans = {}
        now, shift = time.monotonic_ns(), self.baseline - baseline
        for record in records:
            spans[self.id_of(record) or ""] = {
                "parent": self.id_of(record.parent),
                "msg": record.message,
                "extra": record.extras,
                "tstart": shift + (record.start - self.origin) / 1e9,
                "tend": shift + ((record.end or now) - self.origin) / 1e9,
            }
        for dump in imports:
            for key, span in dump.spans.items():
                spans[key] = {
                    **span,
                    "parent": span.get("parent") or self.id_of(dump.parent),
                    "tstart": span["tstart"] + (dump.baseline - baseline),
                    "tend": span["tend"] + (dump.baseline - baseline),
                }
        return spans

    def dump_for_parent(self) -> int:
        """Returns how many of this process's spans it has written."""
        records = _record.records[:]
        spans = self.describe(records, list(self.imports.values()), self.baseline)
        if spans:
            os.makedirs(self.outbox, exist_ok=True)
            name = f"{self.spawning_thread}-{self.name}.{self.n_parts}.json"
            write_dump(os.path.join(self.outbox, name), self.baseline, spans)
        return len(records)

    def read_earlier_steps(self) -> Import:
        with contextlib.suppress(OSError, ValueError):
            earlier = read_dump(self.path)
            if next(iter(earlier.spans), "").startswith(f"{self.tag:08x}"):
                return earlier
        return Import(self.baseline, {})

    def dump_outermost(self) -> None:
        # Steps may end at the same moment. The dump itself is replaced, so it cannot hold the lock.
        with locked(f"{self.path}.pavcore-lock"):
            earlier = self.earlier = self.earlier or self.read_earlier_steps()
            baseline = min(self.baseline, earlier.baseline)
            spans = self.describe([], [earlier], baseline)
            spans.update(self.describe(_record.records[:], list(self.imports.values()), baseline))
            write_dump(self.path, baseline, spans)
            if self.has_rival:
                write_dump(f"{self.path}.steps", baseline, spans)

    def dump(self) -> None:
        with self.lock:
            self.collect_children()
            if self.outbox:
                self.dump_for_parent()
            else:
                self.dump_outermost()

    @contextlib.contextmanager
    def complaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            complain(f"{self.path}: cannot write the spans: {error.strerror}")

    def note_end(self) -> None:
        """A pool ends its workers with SIGTERM, so they hand over each task's spans as it ends."""
        if self.outbox and is_pool_worker() and _record.is_idle():
            with self.lock, self.complaining():
                self.collect_children()
                del _record.records[: self.dump_for_parent()]
                self.imports.clear()
                self.n_parts += 1

    def finish(self) -> None:
        with self.complaining():
            self.dump()
        if _record.n_dropped:
            complain(
                f"{_record.n_dropped} spans were dropped: beyond {_record.MAX_SPANS} of them, "
                f"more than {_record.MAX_DEPTH} deep, or a mark outside any span"
            )
            _record.n_dropped = 0
