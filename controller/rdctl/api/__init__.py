"""How others reach a running controller: the control socket, its status and the metrics."""
