# Follows MinerU's own server and client. It uses the weights and mineru-vl-utils, and not the package `mineru`, whose
# licence has further terms.
version: 1
description: MinerU 2.5 Pro on NVIDIA Ampere or later, with vLLM 0.28.0. It finds a page's layout itself
licence: Apache-2.0
accelerator: cuda
python: "3.11"
lock: vllm-0.28.0-cuda

weights:
  modelscope: OpenDataLab/MinerU2.5-Pro-2605-1.2B
  expect: [config.json, "*.safetensors"]

# Where MinerU's clients look.
port: 30000
serve:
  # One name only, since the client takes the only model that is listed.
  served-model-name: opendatalab/MinerU2.5-Pro-2605-1.2B
  logits-processors: mineru_vl_utils:MinerULogitsProcessor
  # No page comes twice, so these caches only cost time.
  enable-prefix-caching: false
  mm-processor-cache-gb: 0
env:
  # FlashInfer would compile its sampler at the start, with a CUDA toolkit that hosts need not have.
  VLLM_USE_FLASHINFER_SAMPLER: "0"
gate:
  prompt: "\nText Recognition:"
  languages: [en, zh]
ask:
  layout: mineru
  # The rest is for an image that is one block, as with `ocr --task`. The client has its own for each kind of block.
  prompts: {table: "\nTable Recognition:", formula: "\nFormula Recognition:"}
  system: You are a helpful assistant.
  top_p: 0.01
  top_k: 1
  presence_penalty: 1.0
  frequency_penalty: 0.05
  skip_special_tokens: false
  vllm_xargs: {no_repeat_ngram_size: 100}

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
  memory_mib: 6144
