# Follows the makers' README, and the settings of their client, glmocr 0.1.5.
version: 1
description: GLM-OCR on NVIDIA Ampere or later, with vLLM 0.28.0 and multi-token prediction
licence: MIT
accelerator: cuda
python: "3.11"
lock: vllm-0.28.0-cuda

weights:
  modelscope: ZhipuAI/GLM-OCR
  expect: [config.json, "*.safetensors"]

port: 8000
serve:
  served-model-name: glm-ocr
  speculative-config: {method: mtp, num_speculative_tokens: 3}
  # The model's config allows 131072, which no page needs and a share of a card cannot hold.
  max-model-len: 32768
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
env:
  # FlashInfer would compile its sampler at the start, with a CUDA toolkit that hosts need not have.
  VLLM_USE_FLASHINFER_SAMPLER: "0"
gate:
  prompt: "Text Recognition:"
  languages: [en, zh]
ask:
  prompts: {table: "Table Recognition:", formula: "Formula Recognition:"}
  # Its makers' client finds a page's blocks with PP-DocLayoutV3, and sends each of them.
  whole_pages: false
  top_p: 0.00001
  top_k: 1
  repetition_penalty: 1.1
  max_tokens: 8192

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
  # Our estimate: 3 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 8192
