"""The config file: its format, what it means for each switch, and how `rdctl set` changes it."""
