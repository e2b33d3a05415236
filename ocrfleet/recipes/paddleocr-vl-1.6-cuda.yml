# Follows vLLM's own recipe for this model.
version: 1
description: PaddleOCR-VL 1.6 on NVIDIA Ampere or later, with vLLM 0.28.0
licence: Apache-2.0
accelerator: cuda
python: "3.11"
lock: vllm-0.28.0-cuda

weights:
  modelscope: PaddlePaddle/PaddleOCR-VL-1.6
  expect: [config.json, "*.safetensors"]

# That of paddleocr-vl-cuda, so that moving from it changes no URL.
port: 8118
serve:
  # The first is what PaddleOCR's clients ask for now. The second keeps the clients of the first version working.
  served-model-name: [PaddleOCR-VL-1.6-0.9B, PaddleOCR-VL-0.9B]
  max-num-batched-tokens: 16384
  # The model's config allows 131072, which no page needs and a share of a card cannot hold.
  max-model-len: 16384
  trust-remote-code: true
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
env:
  # FlashInfer would compile its sampler at the start, with a CUDA toolkit that hosts need not have.
  VLLM_USE_FLASHINFER_SAMPLER: "0"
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

requires:
  arch: [x86_64]
  # The floor of llguidance, which vLLM needs.
  glibc: "2.31"
  # The floor of CUDA 13.
  driver: "580"
  # Below it there is no bfloat16 and no FlashAttention.
  compute_capability: "8.0"
  # Triton compiles at start.
  compiler: true
  # Our estimate: 2 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 6144
