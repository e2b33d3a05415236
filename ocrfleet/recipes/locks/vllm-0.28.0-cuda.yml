archs: [x86_64]
glibc: "2.31"
requirements:
  # The newest that MinerU's logits processor is made for.
  - vllm==0.28.0
  # It holds that logits processor, and brings little else.
  - mineru-vl-utils==2.0.7
  # vLLM sets no upper bound on these, and relies on their insides. They are the newest at its release.
  - transformers==5.15.1
  - torchcodec==0.16.0
