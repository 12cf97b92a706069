"""No name that users script against has gone."""

from tests.compatibility import names


def test_every_promised_name_is_still_there():
    promised = names.promised()
    assert {"cause paranoid", "option check --only VALUE"} <= promised
    assert sorted(promised - names.today()) == []
