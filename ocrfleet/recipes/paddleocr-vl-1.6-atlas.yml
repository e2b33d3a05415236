# Follows vllm-ascend's PaddleOCR-VL tutorial at 0.23.0, the last stable release that has one.
version: 1
description: PaddleOCR-VL 1.6 on Atlas A2, with vllm-ascend 0.23.0
licence: Apache-2.0
accelerator: ascend
python: "3.11"
lock: vllm-ascend-0.23.0

weights:
  modelscope: PaddlePaddle/PaddleOCR-VL-1.6
  expect: [config.json, "*.safetensors"]

# That of paddleocr-vl-atlas, so that moving from it changes no URL.
port: 18888
serve:
  # The first is what PaddleOCR's clients ask for now. The second keeps the clients of the first version working.
  served-model-name: [PaddleOCR-VL-1.6-0.9B, PaddleOCR-VL-0.9B]
  max-num-batched-tokens: 16384
  trust-remote-code: true
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
  compilation-config: {cudagraph_mode: FULL_DECODE_ONLY}
  # Turned off for replicas that would bind to the same cores.
  additional-config: {enable_cpu_binding: true}
env:
  TASK_QUEUE_ENABLE: "1"
  CPU_AFFINITY_CONF: "1"
  PYTORCH_NPU_ALLOC_CONF: expandable_segments:True
gate:
  languages: [en, zh]
ask:
  prompts:
    table: "Table Recognition:"
    formula: "Formula Recognition:"
    chart: "Chart Recognition:"
    seal: "Seal Recognition:"
    spotting: "Spotting:"
  whole_pages: false
  # Ours: a page that loops would otherwise run to the end of the context.
  max_tokens: 4096

packages:
  # Only Huawei's index has it, so your first fetch pins it. 3.2.0 is for another CANN.
  triton-ascend: {version: "3.2.2", index: "https://mirrors.huaweicloud.com/ascend/repos/pypi"}

requires:
  arch: [aarch64, x86_64]
  # The floor of vllm-ascend's wheel.
  glibc: "2.34"
  # The published vllm-ascend wheels are built for A2, and refuse other chips at start.
  chips: [A2]
  cann: 9.1.0
  # triton-ascend compiles at start.
  compiler: true
  # Our estimate: 2 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 8192
# The vendor's images preload jemalloc, and so does the launcher where the host has it.
os_packages:
  apt: [libjemalloc2, libnuma1]
  dnf: [jemalloc, numactl-libs]
