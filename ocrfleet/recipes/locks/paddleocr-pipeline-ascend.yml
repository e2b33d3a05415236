archs: [aarch64]
glibc: "2.28"
requirements:
  - paddleocr[doc-parser]==3.7.0
  - paddlex[serving]==3.7.2
  # Those of vllm-ascend 0.23.0, so that one CANN serves both.
  - torch==2.10.0
  - torchvision==0.25.0
  - torch-npu==2.10.0.post4
  - transformers==5.5.4
  - setuptools<81
  # CANN's own Python modules import these.
  - absl-py
  - attrs
  - cffi
  - decorator
  - numpy<2
  - pathlib2
  - protobuf
  - psutil
  - pyyaml
  - requests
  - scipy
  - sympy
