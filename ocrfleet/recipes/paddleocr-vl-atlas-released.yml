# For when the nightly torch_npu is no longer on offer.
version: 1
extends: paddleocr-vl-atlas
description: paddleocr-vl-atlas on the released torch_npu 2.8.0.post4 in place of the nightly

packages:
  # Its library has the call that fia-4in1 needs. No report pairs it with CANN 8.3.RC2, so the gate has to tell.
  torch-npu: "2.8.0.post4"
