"""The P4 program as the controller sees it: its tables and counters, by name."""
