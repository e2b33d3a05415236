"""Bundles: gathering, writing and reading them.

A bundle is an uncompressed tar of plain files. After `tar -xf`, `sha256sum -c SHA256SUMS` checks it without ocrfleet.

- `manifest.json`: `format` (1), the pins, the locks, the OS packages, and each file's path, name, sha256 and size.
- `SHA256SUMS`: The hashes of the manifest and of every file.
- `install/`: The installer, wheels and Python for the controller.
- `files/SHA256`: Every other file, once.

Each opening refuses a newer format, a damaged manifest, a cut, a path that leaves its folder, a link or device, and a
member that is unlisted or repeated. A bundle is not signed.

`install.sh FOLDER` needs Linux with glibc 2.28 or later and any `python3` from 3.7, but no pip, no network and no root.
It checks each file's hash, then makes `FOLDER` a virtual environment with `bin/ocrfleet`, `bin/pyinfra`, `deploy.py`
and `inventories/`. The folder cannot be moved afterwards; a later bundle may install to it again.

It uses the Python that the bundle was made for, from the `PATH` or from `--python PATH`. With neither, it installs the
bundle's own in `FOLDER/python`. The bundle's ocrfleet is the one that made it, with the dependencies' versions that
were installed there, wherever the controller can have them. Installing has been run on x86_64 only.

In a deploy from a bundle, files are read in place, and each is hashed before its first use in a run. No cache is
needed.

- The site's folder may move, and the local files that it names may be absent. One that is there must match its copy.
- The bundle's pins apply, and are saved in `fleet.lock`. A `fleet.lock` that contradicts them is refused.
- Flags, `env`, hosts and ports may change offline. A source or an architecture that the bundle lacks is named, with the
  command that packs it, and is never looked for on the network.
- Every host gets the wheels that were chosen for the bundle's glibc. One with an older glibc is refused only if a wheel
  does not fit it. Releases have the same ids as in a deploy with a network that picks the same wheels.
"""
