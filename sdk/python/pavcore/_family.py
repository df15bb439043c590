"""What /proc says of this process's ancestors. It has to agree with sdk/span/family.c."""

from __future__ import annotations

import os
from typing import NamedTuple

MOST_GENERATIONS = 256
LAUNCHERS = "sh bash dash zsh make ninja xargs find sudo timeout time flock busybox".split()


class Ancestor(NamedTuple):
    pid: int
    parent: int
    tag: int  # Of its pid and start time, so that a reused pid has another.


class Run(NamedTuple):
    tag: int
    has_rival: bool  # A program above this one may write the dump in its own way.


def read_proc(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:
            return file.read()
    except OSError:
        return b""


def look_up(pid: int) -> Ancestor:
    fields = read_proc(pid, "stat").rpartition(b")")[2].split()
    parent, start_time = (int(fields[1]), int(fields[19])) if fields else (0, 0)
    return Ancestor(pid, parent, (start_time << 22 ^ pid) * 0x9E3779B97F4A7C15 % 2**64 >> 32)


def spawning_thread(ancestor: int) -> int:
    """The thread of `ancestor` from which this process descends, or 0."""
    child = look_up(os.getpid())
    for _ in range(MOST_GENERATIONS):
        if child.parent in (0, ancestor):
            break
        child = look_up(child.parent)
    try:
        threads = os.listdir(f"/proc/{ancestor}/task")
    except OSError:
        return 0
    for thread in threads:
        if b"%d" % child.pid in read_proc(ancestor, f"task/{thread}/children").split():
            return int(thread)
    return 0


def is_launcher(pid: int) -> bool:
    """Whether it is known to write no dump of its own."""
    try:
        return os.path.basename(os.readlink(f"/proc/{pid}/exe")) in LAUNCHERS
    except OSError:
        return False


def find_run(setting: str) -> Run:
    """Processes that one script starts with the same PAVCORE_SPANS are one run, with one dump."""
    variable = os.fsencode(f"PAVCORE_SPANS={setting}")
    top, has_rival = look_up(os.getpid()), False
    for _ in range(MOST_GENERATIONS):
        if variable not in read_proc(top.parent, "environ").split(b"\0"):
            break
        top = look_up(top.parent)
        has_rival |= not is_launcher(top.pid)
    return Run(top.tag, has_rival)
