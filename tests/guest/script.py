"""Lines for programs/feed.c."""
from guest.qemu import CGROUPS

HEXADECIMAL = ("ip", "data_src", "event", "spe_events")


def access(**settings):
    """addr="+64" is an offset into the last map."""
    return " ".join(["access"] + [f"{key}={value:#x}" if key in HEXADECIMAL else f"{key}={value}"
                                  for key, value in settings.items()])


def cgroup(path):
    return f"cgroup {CGROUPS}{path}"
