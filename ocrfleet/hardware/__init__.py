"""Accelerators: what their tools print, which versions fit, and where a replica goes."""
