"""Print where the secret on standard input shows: in command lines, the files named, and our units' recent logs."""

import contextlib
import glob
import subprocess
import sys

JOURNAL = ["journalctl", "--quiet", "--all", "--output=cat", "--lines=100000", "--unit=ocrfleet-*"]


def main() -> None:
    secret = sys.stdin.buffer.read()
    for path in [*glob.glob("/proc/[0-9]*/cmdline"), *sys.argv[1:]]:
        with contextlib.suppress(OSError), open(path, "rb") as lines:
            if any(secret in line for line in lines):
                print(path)
    with subprocess.Popen(JOURNAL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as journal:
        if any(secret in line for line in journal.stdout or ()):
            print("the journal")


if __name__ == "__main__":
    main()
