archs: [aarch64, x86_64]
glibc: "2.28"
requirements:
  # From this version on, a dependency with yield lasts until a streamed reply has been sent.
  - fastapi>=0.118
  - uvicorn
  - python-multipart
  # What `ocrfleet ocr` reads with, as in pyproject.toml.
  - httpx>=0.27,<1
  - isal>=1.6
  - noto-cjk-sans-otc==0.0.1
  - pillow>=10.1
  - pydantic>=2.7,<3
  - pypdfium2>=5
  - mineru-vl-utils>=2.0.7,<2.1
