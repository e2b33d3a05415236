"""From what the site wants and what the probes found to findings and calls. Nothing here touches a host."""
