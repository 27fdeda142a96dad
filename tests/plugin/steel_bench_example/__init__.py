"""A plug-in for steel-bench. Each TOML file in this package is a model card."""
