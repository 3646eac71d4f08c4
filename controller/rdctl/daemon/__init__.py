"""The running controller: its process, and a session with each switch."""
