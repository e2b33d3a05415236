"""The controller's way to the web: its proxies, its certificate authorities, and URLs that are safe to print."""
