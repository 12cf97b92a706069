"""Hypothesis strategies that damage a valid input, as bytes or as JSON data."""

import copy

from hypothesis import strategies as st

_TELLING = [
    b"",
    b"\n",
    b" ",
    b"\0",
    b"\xff",
    b"NaN",
    b"1e999",
    *(bytes([b]) for b in b'"\\[]{},:@*!|0'),
]
_VALUES = [
    None,
    0,
    -1,
    1.5,
    10**30,
    True,
    False,
    "",
    "pass",
    "ready",
    "a.b",
    [],
    [[]],
    {},
    {"a": []},
]


@st.composite
def _spliced(draw, data):
    random = draw(st.randoms(use_true_random=True))  # Hypothesis's own numbers crowd at the start.
    for _ in range(draw(st.integers(1, 3))):
        start, source = (random.randint(0, len(data)) for _ in range(2))
        copied = data[source : source + random.randint(1, 200)]
        new = draw(st.sampled_from([copied, *_TELLING]) | st.binary(max_size=4))
        data = data[:start] + new + data[start + random.choice([0, 0, 1, 1, 5, 200]) :]
    return data


def mutated(data):
    """The bytes with a few pieces cut, doubled or replaced; now and then, any bytes at all."""
    return st.one_of(_spliced(data), _spliced(data), _spliced(data), st.binary())


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, (dict, list)):
            yield from places(value)


@st.composite
def reshaped(draw, data):
    """A copy of the data in which one value is gone, or is another."""
    data = copy.deepcopy(data)
    holder, key = draw(st.randoms(use_true_random=True)).choice(list(places(data)))
    if draw(st.integers(0, 3)):
        holder[key] = copy.deepcopy(draw(st.sampled_from(_VALUES)))
    else:
        del holder[key]
    return data
