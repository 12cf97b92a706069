"""Reads files as people save them: with a BOM, CRLF, UTF-16 or a Western code page."""

from hwcheck.errors import InputError

# What word processors put in place of plain characters.
LOOKALIKES = {
    "\u00a0": "a no-break space",
    "\u200b": "a zero-width space",
    "\x1b": "a terminal's colour code",
    **dict.fromkeys("\u201c\u201d\u2018\u2019", "curly quotes"),
    **dict.fromkeys("\u2013\u2014\u2212", "a long dash"),
}


def decode(data: bytes) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = data.decode("utf-16", "replace")
    else:
        try:
            text = data.decode("utf-8")
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_limited(path: str, limit: int, what: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {what} {path}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{what} {path} is larger than the limit of {limit // 1024} KiB")
    return data
