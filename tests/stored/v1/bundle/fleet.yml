mirrors: {}
os_package_files:
- debs
services:
  ocr:
    hosts:
    - a
    lock: ./base.{arch}.json
    packages:
      native: '1.0'
      own:
        path: own-1.0-py3-none-any.whl
    patches:
      fix:
        url: https://vendor.example/fix.patch
    recipe: ./own.yml
    weights:
      path: ../models
