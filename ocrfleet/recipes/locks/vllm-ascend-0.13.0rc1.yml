archs: [aarch64, x86_64]
requirements:
  - vllm==0.13.0
  - vllm-ascend==0.13.0rc1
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
  # vllm asks for torch 2.9.0 and vllm-ascend for 2.8.0. The plugin's is the one that runs.
  - torch==2.8.0
  - torchvision==0.23.0
  - torchaudio==2.8.0
  # For CUDA alone.
  - flashinfer-python; sys_platform == "never"
  - nvidia-cutlass-dsl; sys_platform == "never"
  - quack-kernels; sys_platform == "never"
  - cupy-cuda12x; sys_platform == "never"
  # It owns the same folder as triton-ascend, and this version of the plugin uses neither.
  - triton; sys_platform == "never"
  # It has no wheel, and only suffix decoding imports it.
  - arctic-inference; sys_platform == "never"
