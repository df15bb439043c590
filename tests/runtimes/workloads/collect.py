"""Collects as often as each line says, and prints the pauses that Python itself has counted."""
import gc
import sys


def count():
    return sum(generation["collections"] for generation in gc.get_stats())


gc.disable()
print("ready", flush=True)
for line in sys.stdin:
    before = count()
    for _ in range(int(line.split()[1])):
        gc.collect()
    print("pauses", count() - before, "done", line, flush=True)
