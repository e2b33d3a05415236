"""All the site file's services, and its gateways."""

from ocrfleet.inventory import groups

globals().update(groups())
