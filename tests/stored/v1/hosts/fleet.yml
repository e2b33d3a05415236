# The site of cuda-1.json and gw-1.json, which are two lab hosts after three deploys, a rollback and a drain.
# Addresses, names and the key's hash are replaced, and seals and gate pages are cut down to one entry.
services:
  cuda:
    recipe: paddleocr-vl-cuda
    hosts: [cuda-1]
    port: 8118
    serve: {max-num-seqs: 24}
gateways: [gw-1]
