"""One run across the fleet: connections, leases, waves and reverts."""
