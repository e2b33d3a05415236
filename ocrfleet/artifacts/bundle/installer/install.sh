#!/bin/sh
# Usage: sh install/install.sh FOLDER [--python PATH]
for python in python3 python3.14 python3.13 python3.12 python3.11 python3.10; do
    if command -v "$python" >/dev/null; then
        exec "$python" -I -B "$(dirname -- "$0")/install.py" "$@"
    fi
done
echo "There is no python3 on the PATH. Install one, 3.7 or later." >&2
exit 1
