"""The kinds of switch, a folder each, and the P4Runtime client that can reach them all."""
