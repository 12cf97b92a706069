"""Damages and stretches samples, and tells what a parser does wrong with the result."""

import re
import signal
import time
import traceback

# Of CPU time, so that a busy machine does not matter. Healthy parsers need a small part of it.
DEADLINE = 3
NUMBERS = (
    *("0", "-1", "00", "1e999", "nan", "inf", "0x", "1_0", "\u0663", "\u00b2", "1.5", "1,5", ""),
    *(
        "65535",
        "9999999",
        "4294967296",
        "0-99999999999",
        "18446744073709551616",
        "9" * 400,
        "9" * 5000,
    ),
)
PIECES = (
    *"\0\r\n\t \"'`\\$#%&*+,-./:;<=>?@[]^{|}()~\x1b\x7f\x85\u00a0\u2028\ufeff\u00e9\U0001f600",
    *("\n\n", "\r\n", "$(", "${", "<<", "/*", "null", "[]", "{}", "true", '""', "\\u0000"),
)
_TOKEN = re.compile(r"[0-9]+|[^\W\d]+|\s+|.", re.DOTALL)


class Target:
    """`read` takes text. It may raise `errors`, and is never given more than `largest`."""

    def __init__(self, read, samples, errors=(), largest=1024 * 1024):
        self.read = read
        self.samples = samples
        self.errors = errors
        self.largest = largest


class _Late(BaseException):
    pass


def damaged(random, samples):
    tokens = _TOKEN.findall(random.choice(samples))
    for _ in range(random.choice((1, 1, 1, 2, 2, 3, 6))):
        at = random.randrange(len(tokens) + 1)
        end = at + random.choice((0, 1, 1, 2, 5, 20))
        numbers = [place for place, token in enumerate(tokens) if token.isdigit()]
        kind = random.randrange(10)
        if kind < 3 and numbers:
            tokens[random.choice(numbers)] = random.choice(NUMBERS)
        elif kind < 6:
            tokens[at : min(end, at + 1)] = [random.choice(PIECES + NUMBERS)]
        elif kind == 6:
            del tokens[at : random.choice((end, end, None))]
        elif kind == 7:
            other = _TOKEN.findall(random.choice(samples))
            start = random.randrange(len(other))
            tokens[at:end] = other[start : start + random.choice((1, 3, 12))]
        else:
            lines = "".join(tokens).split("\n")
            line = lines.pop(random.randrange(len(lines)))
            lines.insert(random.randrange(len(lines) + 1), "\n".join([line] * random.randrange(3)))
            tokens = _TOKEN.findall("\n".join(lines))
    return "".join(tokens)


def stretchable(random, samples):
    """What comes before, a piece to repeat, and what comes after."""
    tokens = _TOKEN.findall(random.choice(samples))
    at = random.randrange(len(tokens))
    end = at + random.choice((1, 1, 2, 2, 3, 4, 8, 30))
    piece = "".join(tokens[at:end]) if random.random() < 0.8 else random.choice(PIECES)
    rest = "".join(tokens[end:])
    return "".join(tokens[:at]), piece, random.choice((rest, "\x01" + rest, "\x01"))


def fault(target, text):
    """None if it returns or raises its own error, in time."""
    return _attempt(target, text[: target.largest])[0]


def fault_when_stretched(target, before, piece, after):
    """The piece is repeated ever more often, as long as the time grows faster than the text."""
    size, earlier = 1024, None
    while True:
        found, seconds = _attempt(target, before + piece * max(size // len(piece), 1) + after)
        if found:
            return f"{found}, with {size} characters"
        is_steep = earlier is None or seconds > max(7 * earlier, 0.003)
        if size >= target.largest or not is_steep:
            return None
        size, earlier = min(size * 4, target.largest), seconds


def _attempt(target, text):
    def late(number, frame):
        raise _Late

    handler = signal.signal(signal.SIGPROF, late)
    began, found = time.thread_time(), None
    try:
        signal.setitimer(signal.ITIMER_PROF, DEADLINE)
        try:
            target.read(text)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except target.errors as error:
        found = None if str(error) else "an error with no message"
    except (Exception, _Late) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [
            each for each in frames if re.search("/(hwcheck|plugins)/", each.filename)
        ] or frames
        what = "too slow" if isinstance(error, _Late) else repr(error)[:200]
        found = f"{ours[-1].filename}:{ours[-1].lineno}: {what}"
    finally:
        signal.signal(signal.SIGPROF, handler)
    return found, time.thread_time() - began
