"""The plots and pictures of the page."""
