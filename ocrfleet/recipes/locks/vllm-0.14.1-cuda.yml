archs: [x86_64]
requirements:
  - vllm==0.14.1
  # For flash-attn, which recipes lay over the lock without resolving its dependencies.
  - einops
  # With FastAPI 0.137 or later, older versions make every route answer 500.
  - prometheus-fastapi-instrumentator>=8.1.0
