"""Writes the inputs that the fuzzers start from into DIRECTORY/NAME/."""
import pathlib
import random
import sys

import recording
import saved
import support


def eventful(count, **options):
    made, _ = recording.seeded(1, count, **options)
    made.fork(101, 100, 1001000)
    made.comm(101, "child", 1002000, exec=True)
    made.mmap(101, 0x400000, 0x1000, "/made/up/child", 1003000, old=True)
    made.round()
    made.sample(recording.HITM, pid=101, time=1004000, weight=90, chain=(0x400010, 0x400020))
    made.exit(101, 1005000)
    made.sideband(2, made.pack("QQ", 1, 3))
    made.features.update(made.topology())
    return made


def write_agreeable_memories(directory):
    """For runtimes.c: most reads find the same pointer, so the readers' checks pass."""
    directory.mkdir(parents=True, exist_ok=True)
    draw = random.Random(1)
    for i in range(150):
        pointer = 0x0d if i % 3 == 1 else 0x05
        choices = [pointer] * draw.choice([8, 30, 100]) + [0x09, 0x11, 0x0a, 0x03, 0x07, 0x45]
        (directory / str(i)).write_bytes(bytes(
            [i % 3, 1, 1, 0, draw.randrange(32), *draw.choices(choices, k=800)]))


def main(directory):
    write_agreeable_memories(directory / "runtimes")
    perfdata, profile = directory / "perfdata", directory / "profile"
    perfdata.mkdir(parents=True, exist_ok=True)
    profile.mkdir(exist_ok=True)
    eventful(8).write(perfdata / "plain")
    eventful(8).write(perfdata / "piped", pipe=True, compress=83)
    eventful(8, order=">").write(perfdata / "big-endian", compress=81)
    eventful(4, sample_type=recording.EVERYTHING).write(perfdata / "fields", pipe=True)
    recording.with_spe(context=False)[0].write(perfdata / "spe")
    for name, seed in (("fields", "plain"), ("spe", "spe")):
        support.run("-i", perfdata / name, "--stacks", "--save", profile / seed, "code")
    fixtures = support.ROOT.glob("tests/fixtures/*.memtrace")
    for path in [profile / "plain", profile / "spe", *fixtures]:
        (profile / f"{path.name}-unpacked").write_bytes(saved.unpacked(path.read_bytes()))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
