"""The site file's Ascend services, and its gateways."""

from ocrfleet.inventory import groups

globals().update(groups("ascend"))
