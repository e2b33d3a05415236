"""What runs on hosts: the standard library only, Python 3.7 and later."""
