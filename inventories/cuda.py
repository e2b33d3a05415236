"""The site file's NVIDIA services, and its gateways."""

from ocrfleet.inventory import groups

globals().update(groups("cuda"))
