import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck.proofs.metrics import formula

COUNTS = {"a": 3, "L1-dcache-loads": 8, "cpu/event=0xc7,umask=3/u": 5, "FP_ARITH:SCALAR": 0}
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
RANKS = {"+": 1, "-": 1, "*": 2, "/": 2}
TREES = st.recursive(
    st.sampled_from([*COUNTS, 2, 64, -5, 0.5]),
    lambda below: st.tuples(st.sampled_from(list(OPERATIONS)), below, below),
    max_leaves=8,
)


def written(tree, least_rank=0):
    """With only the brackets that the usual rules need."""
    if not isinstance(tree, tuple):
        return str(tree)
    sign, left, right = tree
    text = f"{written(left, RANKS[sign])} {sign} {written(right, RANKS[sign] + 1)}"
    return f"({text})" if RANKS[sign] < least_rank else text


def worth(tree):
    if not isinstance(tree, tuple):
        return float(COUNTS.get(tree, tree))
    return OPERATIONS[tree[0]](worth(tree[1]), worth(tree[2]))


@given(TREES)
def test_a_formula_comes_to_what_its_tree_does(tree):
    tree = ("+", "a", tree)
    try:
        expected = worth(tree)
    except ZeroDivisionError:
        expected = None
    assert formula.parse(written(tree)).value(COUNTS) == expected


@given(st.text("ab01 .()+-*/,=e_\n'[]") | st.text())
def test_any_text_is_a_formula_or_is_refused(text):
    try:
        parsed = formula.parse(text)
    except ValueError as error:
        assert str(error)
    else:
        assert all(name in text for name in parsed.events)
        value = parsed.value(dict.fromkeys(parsed.events, 2))
        assert value is None or abs(value) < float("inf")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("__import__('os').system('id')", "one of + - * / must come before '('"),
        ("a ** 2", "a number or an event must come before '*'"),
        ("a[0]", "'a[0]' is no number and no event"),
        ("a if b else c", "one of + - * / must come before 'if'"),
        ("a/b", "put blanks around - and /"),
        ("2a", "no number and no event"),
        ("a * 1e999", "no number and no event"),
        ("(a + b", "'(' is not closed"),
        ("a + b)", "closes no bracket"),
        ("a +", "must come before the end"),
        ("2 * 3", "names 1 to 64 events, not 0"),
        ("+".join(f"e{n}" for n in range(65)), "not 65"),
        ("a" * 4001, "at most 4000 characters"),
    ],
    ids=range(13),
)
def test_what_is_not_arithmetic_is_refused(text, complaint):
    with pytest.raises(ValueError) as caught:
        formula.parse(text)
    assert complaint in str(caught.value)


def test_deep_brackets_and_huge_results_do_no_harm():
    assert formula.parse("(" * 1900 + "a" + ")" * 1900).value({"a": 7}) == 7
    assert formula.parse("a*1e300*1e300").value({"a": 1}) is None
