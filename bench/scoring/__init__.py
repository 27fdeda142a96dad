"""From boxes to numbers: detections are matched once, and every score derives from the match table."""
