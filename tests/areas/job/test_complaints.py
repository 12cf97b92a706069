import pytest

from hwcheck.engine.job.complaints import first_error, own_words


@pytest.mark.parametrize(
    "said, shown",
    [
        ("bash: line 7: cd: x: No such file", "bash: cd: x: No such file"),
        ("/bin/bash: eval: line 9: syntax error", "/bin/bash: eval: syntax error"),
        ("sh: 1: eval: tool: not found", "sh: eval: tool: not found"),
        ("ksh: eval[5]: eval[1]: cd: x: [No such file]", "ksh: eval: cd: x: [No such file]"),
        ("(eval):cd:1: no such file: x", "(eval):cd: no such file: x"),
        ("(eval):1: command not found: tool", "(eval): command not found: tool"),
    ],
)
def test_a_line_number_of_our_own_script_is_dropped(said, shown):
    assert first_error(own_words(said)) == shown


@pytest.mark.parametrize(
    "said",
    [
        "./env.sh: line 3: tool: command not found",
        "/opt/site/env.sh: line 3: tool: command not found",
        "sh: 3: ./env.sh: tool: not found",
        "./env.sh:3: command not found: tool",
    ],
)
def test_a_line_number_of_a_sourced_script_is_kept(said):
    assert own_words(said) == [said]
