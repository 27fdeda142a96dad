"""What the report says: a module for each family of tables."""
