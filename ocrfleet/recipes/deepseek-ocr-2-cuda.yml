# Follows vLLM's own recipe for this model.
version: 1
description: DeepSeek-OCR 2 on NVIDIA Ampere or later, with vLLM 0.28.0
licence: Apache-2.0
accelerator: cuda
python: "3.11"
lock: vllm-0.28.0-cuda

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
  logits-processors: vllm.model_executor.models.deepseek_ocr:NGramPerReqLogitsProcessor
env:
  # FlashInfer would compile its sampler at the start, with a CUDA toolkit that hosts need not have.
  VLLM_USE_FLASHINFER_SAMPLER: "0"
gate:
  prompt: Free OCR.
ask:
  # With the first, the model says where each block lies. ocrfleet takes those tags out of the Markdown.
  prompts: {ocr: "<|grounding|>Convert the document to markdown.", plain: Free OCR.}
  skip_special_tokens: false
  # For that processor, which forbids repeats. The two tokens are <td> and </td>.
  vllm_xargs: {ngram_size: 30, window_size: 90, whitelist_token_ids: [128821, 128822]}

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
  # Our estimate: 7 GiB of weights, the encoder's peak, and some cache.
  memory_mib: 12288
