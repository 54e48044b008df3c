"""Sockets that carry HTTP to the host, so that any HTTP library works under the component's grants."""
