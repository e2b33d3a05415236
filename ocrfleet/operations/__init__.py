"""pyinfra operations. Those of `venv`, `weights` and `vllm` also work alone, with no site file."""
