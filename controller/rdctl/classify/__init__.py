"""Picks out traffic by its headers: what a config says, and the table entries for it."""
