"""Test hosts on this machine: real sshd and systemd, simulated accelerators. `fleet.Lab` is the way in."""
