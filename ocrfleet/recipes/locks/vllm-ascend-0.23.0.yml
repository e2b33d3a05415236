archs: [aarch64, x86_64]
glibc: "2.34"
requirements:
  - vllm==0.23.0
  - vllm-ascend==0.23.0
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
  - torch==2.10.0
  - torchvision==0.25.0
  - torchaudio==2.10.0
  # Later ones need numpy 2, and triton-ascend needs numpy 1.
  - opencv-python-headless==4.11.0.86
  # Only Huawei's own index has this version, so recipes name it under `packages`.
  - triton-ascend; sys_platform == "never"
  # It owns the same folder as triton-ascend.
  - triton; sys_platform == "never"
  # For CUDA alone.
  - flashinfer-python; sys_platform == "never"
  - flashinfer-cubin; sys_platform == "never"
  - humming-kernels; sys_platform == "never"
  - nvidia-cudnn-frontend; sys_platform == "never"
  - nvidia-cutlass-dsl; sys_platform == "never"
  - quack-kernels; sys_platform == "never"
  - tilelang; sys_platform == "never"
  - tokenspeed-mla; sys_platform == "never"
  # It has no wheel, and only suffix decoding imports it.
  - arctic-inference; sys_platform == "never"
