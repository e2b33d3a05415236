archs: [aarch64]
requirements:
  - vllm==0.14.1
  - vllm-ascend==0.14.0rc1
  # torch_npu bundles torchair, which imports pkg_resources.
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
overrides:
  # vllm and vllm-ascend disagree about these. The plugin's are the ones that run.
  - torch==2.9.0
  - torchvision==0.24.0
  - torchaudio==2.9.0
  - opencv-python-headless==4.11.0.86
  - xgrammar>=0.1.30
  # For CUDA alone.
  - flashinfer-python; sys_platform == "never"
  - nvidia-cutlass-dsl; sys_platform == "never"
  - quack-kernels; sys_platform == "never"
  - cupy-cuda12x; sys_platform == "never"
  # It owns the same folder as triton-ascend.
  - triton; sys_platform == "never"
  # It has no wheel, and only suffix decoding imports it.
  - arctic-inference; sys_platform == "never"
