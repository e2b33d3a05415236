# The server is ocrfleet's own code, which reaches hosts from the controller. The lock holds what that code needs.
version: 1
description: Whole PDFs over HTTP, also as Mistral's and PaddleOCR's APIs, read by the service that `vlm` names
accelerator: cpu
engine: documents
python: "3.11"
lock: documents

port: 8090
env:
  # Each page in flight has a thread, and glibc would keep a heap for each few of them.
  MALLOC_ARENA_MAX: "2"
gate:
  # Layout analysis needs a page's margins around the text.
  size: [960, 480]
  # The model's own gate has tried it under load.
  burst: 0

requires:
  arch: [aarch64, x86_64]
  # The floor that the lock is resolved for.
  glibc: "2.28"
