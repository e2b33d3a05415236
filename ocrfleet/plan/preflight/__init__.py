"""Whether a host is fit for a service, before anything is fetched."""
