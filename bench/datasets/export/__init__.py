"""`bench data export`: our split of a data set, in a format that other trainers read."""
