"""Commands in the roots that debootstrap made."""
import subprocess

import support

FILES = support.BUILD / "deploy"


def run_in(root, scratch, script):
    """Returns what the script printed. It starts in a copy of the checkout, and changes only
    scratch, where out/ is its /out."""
    done = subprocess.run([support.ROOT / "tests/deploy/enter.sh",
                           (FILES / f"root-{root}").resolve(), scratch, script], text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout[-8000:]
    return done.stdout
