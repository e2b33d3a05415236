"""As root, in a checkout with the benchmarks extra: .venv/bin/python -m benchmarks.rivals [ROW...]"""

import argparse
import importlib.util
import os
import shutil

from benchmarks.rivals.rows import ROWS

parser = argparse.ArgumentParser(prog="python -m benchmarks.rivals", description=__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
rows = parser.parse_args().rows or list(ROWS)
if unknown := set(rows) - set(ROWS):
    parser.error(f"there is no row {min(unknown)}. The rows are {', '.join(ROWS)}")
if os.geteuid():
    parser.error("the lab needs root")
if not shutil.which("rsync"):
    parser.error("the rivals need rsync: apt-get install rsync")
if not importlib.util.find_spec("ansible_mitogen"):
    parser.error("the rivals need Ansible and Mitogen: pip install -e '.[benchmarks]'")
# The engines' user must be able to read the rivals' files.
os.umask(0o022)
for row in rows:
    ROWS[row]()
