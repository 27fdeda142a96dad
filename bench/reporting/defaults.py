"""What the command line needs to know without importing the rest."""

FALSE_ALARMS_PER_IMAGE = 0.1
PAGE = "report.html"
