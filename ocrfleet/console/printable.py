"""Text from files, logs and models, as one line that cannot steer a terminal."""


def blanked(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def escaped(text: object) -> str:
    """For names, in which every character matters."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))
