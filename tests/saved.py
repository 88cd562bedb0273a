"""Takes saved profiles apart and puts them together, as docs/profile-format.md describes."""
import struct

import zstandard

MAGIC = b"MEMTRACE"
START = MAGIC + struct.pack("<I", 2)


def blocks(file):
    """Pairs of a kind, such as "P", and the contents."""
    assert file.startswith(MAGIC)
    at = len(START)
    while at < len(file):
        kind, size = struct.unpack_from("<II", file, at)
        yield chr(kind), zstandard.decompress(file[at + 8:at + 8 + size])
        at += 8 + size


def framed(kind, contents):
    return struct.pack("<II", ord(kind), len(contents)) + contents


def packed(pairs):
    return START + b"".join(framed(kind, zstandard.compress(plain)) for kind, plain in pairs)


def unpacked(file):
    """The version, and the blocks without compression."""
    version = file[len(MAGIC):len(START)]
    return version + b"".join(framed(kind, plain) for kind, plain in blocks(file))


def text(value):
    return struct.pack("<I", len(value)) + value
