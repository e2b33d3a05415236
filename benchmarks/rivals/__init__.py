"""ocrfleet beside Ansible, Ansible with Mitogen, and stock pyinfra, on the same lab hosts."""
