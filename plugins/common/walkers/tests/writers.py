"""Makes large writes from many kinds of frame, and prints the size of each with the stack that the
interpreter itself sees. It obeys the lines of its input: each names a scene."""
import asyncio
import ctypes
import os
import sys
import threading
import time

sink = os.open(os.devnull, os.O_WRONLY)
size = 100000


def announced():
    """Bytes of a size that no other write has, for the caller to write on the same line."""
    global size
    size += 1
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.append(f"{name} {code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    os.write(1, f"{size} {' < '.join(frames)}\n".encode())
    return bytes(size)


def flush():
    os.write(sink, announced())


class Journal:
    def __init__(self):
        flush()

    @property
    def größe(self):
        return self.写入()

    def 写入(self):
        flush()


def numbers():
    yield flush()
    yield flush()


async def handle():
    await asyncio.sleep(0)
    flush()


def descend(depth):
    return descend(depth - 1) if depth else flush()


def compare(a, b):
    flush()
    return 0


def through_c():
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, comparison(compare))


def generated(name, lines_before):
    """Its code object is freed at once, so the next tends to get the same address."""
    source = f"def {name}(x):\n" + "    x = x * x % 7 + 1\n" * lines_before + "    flush()\n"
    scope = {"flush": flush}
    exec(compile(source, f"<{name}>", "exec"), scope)
    function = scope.pop(name)
    function(1)
    return function


def in_child():
    child = os.fork()
    if child == 0:
        flush()
        os._exit(0)
    os.waitpid(child, 0)
    global size
    size += 1


def in_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    return thread


def everything():
    flush()
    for _ in range(20):  # From 3.13, a constructor that is hot is called in another way.
        Journal()
    Journal().größe
    list(numbers())
    asyncio.run(handle())
    sorted([1], key=lambda _: flush())
    descend(300)
    through_c()
    in_thread(flush).join()
    in_child()
    for i in range(40):
        generated(f"made_{i:02}", i % 3)
    everything.kept = generated("lengthy", 3000)  # So long a table is read a moment later.


def wait_for_ever():
    announced() and os.read(os.pipe()[0], 4242)


def hang():
    threading.Thread(target=wait_for_ever, daemon=True).start()


def nap():
    time.sleep(0.3)


def odd():
    return sum(i * i for i in range(200))


def even():
    return sum(i + i for i in range(200))


def spin():
    """Each caller has a callee of its own, so a stack that mixes two moments shows."""
    def call_odd():
        odd()

    def call_even():
        even()

    while True:
        call_odd()
        call_even()


print("ready", flush=True)
for scene in sys.argv[1:] or sys.stdin:
    globals()[scene.strip()]()
    print("done", flush=True)
