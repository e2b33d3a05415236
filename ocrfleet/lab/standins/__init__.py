"""Stand-ins for npu-smi, nvidia-smi, `vllm serve` and `paddleocr genai_server`, from ocrfleet's lab.

They reach hosts under other package names, so they import only the standard library and, relatively, each other. The
one exception is PyYAML, which travels with `genai`.

The stand-in vLLM serves `/v1/chat/completions`, `/v1/completions`, `/v1/models`, `/invocations`, `/health`, `/metrics`
and `/version`. It refuses the flags and values that the real parser's table does. Each reply's `system_fingerprint` is
`HOST:DEVICE:$LAB_TAG`. The prompt `sleep 1.5` makes it sleep that long and answer `slept`, without reading the image.

It copies these habits of vLLM 0.13:

- It binds its port with `SO_REUSEPORT` before it answers, and closes connections that idle for 5 s.
- SIGTERM fails the requests in flight, and it exits 0.
- A child, `VLLM::EngineCore`, holds the card. When that dies, `/health` gives 503, requests give 500, and the server
  exits 0.
- It won't start if the card has less free memory than `--gpu-memory-utilization` asks for.
- On Atlas hosts it needs CANN's, NNAL's and the driver's libraries on its path, the operator package, the device's
  group, and a writable working directory.
- Requests beyond `--max-num-seqs` wait, while its token counters go on rising.
- In a container, it numbers the cards whose nodes it was given from 0. It needs `/etc/lab` in `container.mounts`.
- `VLLM_API_KEY` guards `/v1` only.
- It loads each `--middleware` as an ASGI class, so the real request filter runs in front of it.

The vendors' tools read `/etc/lab/devices.json` on each call. Its keys, with examples:

- `cards[N].health`: `"Alarm"`, shown by `npu-smi`. In `nvidia-smi`, `"lost"` is a card that fell off the bus, and any
  other word but `"OK"` gives `[Unknown Error]` cells.
- `cards[N].processes`: `[{"pid": 77, "name": "python", "mib": 60000}]`, foreign processes, whose memory counts as used.
- `cards[N].name`, `total_mib`: `"910B"`, another chip. `"Ascend910"` is an A3, though with one chip a card.
- `cards[N].id`, `affinity`: `5`, `"0-23"`. On Ascend, the card id, as opposed to the logical id, and its cores.
- `cards[N].compute_cap`, `mig`, `fabric`: `"7.5"`, `"Enabled"`, `"In Progress"`. NVIDIA only.
- `driver`: `"470.57.02"`, the version that the tool prints.
- `error`: `{"output": "...", "exit": 18, "seconds": 0}`. The tool waits, prints that and fails.
"""

__version__ = "0.13.0"
