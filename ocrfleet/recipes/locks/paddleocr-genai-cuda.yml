archs: [x86_64]
requirements:
  - paddleocr==3.7.0
  # The extra pins vLLM 0.10.2 and torch 2.8.0.
  - paddlex[genai-vllm-server]==3.7.2
  # genai_server refuses to start without it and flash-attn, which recipes lay over the lock.
  - xformers
  - einops
  # With FastAPI 0.137 or later, older versions make every route answer 500.
  - prometheus-fastapi-instrumentator>=8.1.0
overrides:
  # It owns the same folder as vLLM's opencv-python-headless, needs libGL, and genai_server does not use it.
  - opencv-contrib-python; sys_platform == "never"
