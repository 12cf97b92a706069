"""Numbers in what the kernel and programs print."""


def is_whole(text: str) -> bool:
    """Digits, and no more than 64 bits take: int() refuses thousands, and float() hundreds."""
    return text.isdecimal() and len(text) <= 20
