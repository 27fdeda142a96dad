"""What every layer shares: errors, folders, hashes and the data contracts."""
