"""The way from clients to replicas: fronts, gateways and firewalls."""
