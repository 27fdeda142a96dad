"""From a folder in any layout and label format to labelled images."""
