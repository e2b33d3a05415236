"""pyinfra facts. They need no site file, and work on any of pyinfra's hosts."""

from ocrfleet.facts.devices import CannVersion, GpuDevices, NpuDevices

__all__ = ["CannVersion", "GpuDevices", "NpuDevices"]
