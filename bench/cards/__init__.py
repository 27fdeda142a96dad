"""TOML cards that describe models, suites and data sets without loading them."""
