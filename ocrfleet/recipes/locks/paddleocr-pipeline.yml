archs: [aarch64, x86_64]
glibc: "2.28"
requirements:
  - paddleocr[doc-parser]==3.7.0
  - paddlex[serving]==3.7.2
  - onnxruntime
  # 3.3 fails on CPUs, and on Kunpeng and other ARM processors Paddle often crashes.
  - paddlepaddle==3.2.2; platform_machine == "x86_64"
