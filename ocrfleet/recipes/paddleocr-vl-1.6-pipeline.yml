version: 1
extends: paddleocr-vl-pipeline
description: The /layout-parsing API, with PP-DocLayoutV3 on the CPU, in front of PaddleOCR-VL 1.6

weights:
  modelscope: PaddlePaddle/PP-DocLayoutV3
pipeline:
  layout_model: PP-DocLayoutV3
  onnx_weights:
    modelscope: PaddlePaddle/PP-DocLayoutV3_onnx
    expect: [inference.yml, inference.onnx]
  # Where PaddleX 3.7.2's configuration for 1.6 differs from that for the first version.
  defaults:
    pipeline_name: PaddleOCR-VL-1.6
    SubModules:
      LayoutDetection: {threshold: 0.3, batch_size: 8}
      VLRecognition: {model_name: PaddleOCR-VL-1.6-0.9B}
