from hwcheck.packing.quick_start import files_imported_by


def test_it_follows_what_an_import_would_load_and_nothing_else():
    sources = {
        "p/__init__.py": b"from p.base import NAME",
        "p/base.py": b"from os import path",
        "p/main.py": b"from p.sub import used\ndef later():\n    from p import lazy",
        "p/sub/__init__.py": b"if False:\n    from p import typed",
        "p/sub/used.py": b"from p import main",
        "p/sub/unused.py": b"",
        "p/lazy.py": b"",
        "p/typed.py": b"",
    }
    left_out = set(sources) - files_imported_by(["p.main"], sources)
    assert left_out == {"p/sub/unused.py", "p/lazy.py", "p/typed.py"}
