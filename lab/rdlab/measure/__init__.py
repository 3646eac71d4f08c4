"""One run: traffic through a lab, captured at the hosts and reduced to metrics."""
