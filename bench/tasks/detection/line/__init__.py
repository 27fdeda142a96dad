"""`bench line` with a detector: can it watch a line of this speed, within this many false alarms?"""
