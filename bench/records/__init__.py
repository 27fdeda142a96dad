"""What a finished job leaves on disk."""
