"""What the line-based formats share."""


def one_line(text: str) -> str:
    """Line breaks would end a table's row, and control characters would steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
