"""Models and pure functions: no pyinfra and no I/O."""
