"""The periodic suite's models: Liu's three classifiers, and period_scan."""
