"""Measuring a fleet, trying settings on one of its replicas, and reporting both."""
