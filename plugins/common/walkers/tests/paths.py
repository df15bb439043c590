"""Obeys lines of the form `work ROUNDS`. Each function path_X_Y is called only by path_X or itself.
A file that is named as an argument gets the nanoseconds that each path_X took."""
import json
import re
import sys
import time


def path_mix_loop(seed):
    for _ in range(400):
        seed = (seed * 48271 + 11) % 2147483647
    return seed


def path_mix():
    return path_mix_loop(1) + 1


def path_recurse(depth=13):
    return depth if depth < 2 else path_recurse(depth - 1) + path_recurse(depth - 2)


def path_sort_key(number):
    return -number % 17


def path_sort():
    return sorted(range(300), key=path_sort_key)


def path_stream_items():
    for i in range(500):
        yield i


def path_stream():
    return sum(path_stream_items())


def path_text():
    return re.findall(r"\d+", json.dumps([{"id": i, "tags": ["a", "b"]} for i in range(40)]))


def path_fail_deep():
    raise KeyError


def path_fail():
    for _ in range(30):
        try:
            path_fail_deep()
        except KeyError:
            pass


def path(rounds, spent):
    for _ in range(rounds // 20):
        for part in spent:
            start = time.thread_time_ns()
            for _ in range(20):
                part()
            spent[part] += time.thread_time_ns() - start


def main():
    print("ready", flush=True)
    for line in sys.stdin:
        command, rounds = line.split()
        paths = [path_mix, path_recurse, path_sort, path_stream, path_text, path_fail]
        spent = dict.fromkeys(paths, 0)
        start = time.monotonic_ns()
        path(int(rounds), spent)
        elapsed = time.monotonic_ns() - start
        for name in sys.argv[1:]:
            with open(name, "w") as shares:
                shares.writelines(f"{part.__name__} {spent[part]}\n" for part in spent)
        print("done", command, rounds, "in", elapsed, "ns", flush=True)


main()
