"""millnet: a compact dense detector for grey steel."""
