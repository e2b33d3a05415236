"""Programs that run in a process of their own, away from gevent. Their folder leads their import path."""
