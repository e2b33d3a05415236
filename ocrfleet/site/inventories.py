"""The pyinfra inventories that `init` and a bundle's installer write, by path."""

_TEXT = '''"""{}"""

from ocrfleet.inventory import groups

globals().update(groups({}))
'''
INVENTORIES = {
    "inventories/all.py": _TEXT.format("All the site file's services, and its gateways.", ""),
    "inventories/atlas.py": _TEXT.format("The site file's Ascend services, and its gateways.", '"ascend"'),
    "inventories/cuda.py": _TEXT.format("The site file's NVIDIA services, and its gateways.", '"cuda"'),
}
