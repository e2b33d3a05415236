# Follows vllm-ascend's tutorial at 0.23.0, which uses no logits processor. It also opens / to local media; we do not.
version: 1
description: DeepSeek-OCR 2 on Atlas A2, with vllm-ascend 0.23.0
licence: Apache-2.0
accelerator: ascend
python: "3.11"
lock: vllm-ascend-0.23.0

weights:
  modelscope: deepseek-ai/DeepSeek-OCR-2
  expect: [config.json, "*.safetensors"]

port: 8000
serve:
  served-model-name: deepseek-ai/DeepSeek-OCR-2
  trust-remote-code: true
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
  max-model-len: 8192
  gpu-memory-utilization: 0.8
  additional-config:
    enable_cpu_binding: true
    multistream_overlap_shared_expert: true
    ascend_compilation_config: {fuse_qknorm_rope: false}
env:
  VLLM_ASCEND_ENABLE_NZ: "0"
  TOKENIZERS_PARALLELISM: "false"
  TASK_QUEUE_ENABLE: "1"
  PYTORCH_NPU_ALLOC_CONF: expandable_segments:True
gate:
  prompt: Free OCR.
ask:
  # With the first, the model says where each block lies. ocrfleet takes those tags out of the Markdown.
  prompts: {ocr: "<|grounding|>Convert the document to markdown.", plain: Free OCR.}
  skip_special_tokens: false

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
  # Our estimate: 7 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 14336
# The vendor's images preload jemalloc, and so does the launcher where the host has it.
os_packages:
  apt: [libjemalloc2, libnuma1]
  dnf: [jemalloc, numactl-libs]
