archs: [x86_64]
glibc: "2.28"
requirements:
  - paddleocr[doc-parser]==3.7.0
  - paddlex[serving]==3.7.2
  # With CUDA's and cuDNN's libraries, so that a host needs only the driver.
  - onnxruntime-gpu[cuda,cudnn]
