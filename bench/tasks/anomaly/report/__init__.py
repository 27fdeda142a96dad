"""What the report shows of the anomaly task."""
