# The job of PaddleOCR's genai_server, under plain `vllm serve`: the vLLM that genai_server pins lacks the model.
version: 1
description: PaddleOCR-VL 0.9B on NVIDIA Ampere or later, with vLLM 0.13.0 and flash-attn 2.8.3
licence: Apache-2.0
accelerator: cuda
python: "3.11"
lock: vllm-0.13.0-cuda

packages:
  # Picked to match the runtime's torch: a wheel for another torch stops the model from loading.
  flash-attn: {prebuilt: "2.8.3"}

weights:
  modelscope: PaddlePaddle/PaddleOCR-VL
  expect: [config.json, "*.safetensors"]

port: 8118
serve:
  gpu-memory-utilization: 0.8
  # The model's config allows 131072, which no page needs and small cards cannot hold.
  max-model-len: 16384
  trust-remote-code: true
  served-model-name: PaddleOCR-VL-0.9B
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
gate:
  languages: [en, zh]
ask:
  prompts: {table: "Table Recognition:", formula: "Formula Recognition:", chart: "Chart Recognition:"}
  whole_pages: false
  # Ours: a page that loops would otherwise run to the end of the context.
  max_tokens: 4096

requires:
  arch: [x86_64]
  # The floor of vLLM's wheel.
  glibc: "2.31"
  # The floor of CUDA 12.
  driver: "525"
  # Below it there is no bfloat16 and no FlashAttention.
  compute_capability: "8.0"
  # Triton compiles at start.
  compiler: true
