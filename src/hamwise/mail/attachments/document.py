"""What is found in an attached document."""


class Document:
    """Filled as the file is read, so that it keeps what came before any damage."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.html: list[str] = []
        self.links: list[str] = []
