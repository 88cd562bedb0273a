"""lookups.py bad|fixed: random look-ups in a dict of millions of keys, or of a thousand."""
import sys
import time


def look_up(size):
    table = {key * 7919: key for key in range(size)}
    until, key = time.monotonic() + 4, 1
    while time.monotonic() < until:
        for _ in range(10000):
            key = (table[key * 7919] * 1103515245 + 12345) & size - 1


look_up(1 << 10 if sys.argv[1] == "fixed" else 1 << 22)
