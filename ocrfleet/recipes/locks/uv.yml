# The installer that hosts run. The musl builds are static, so they ask nothing of a host's glibc.
archs: [aarch64, x86_64]
requirements:
  - uv
