"""Compiled code is never stale, and no version overwrites another's."""

import ast
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import CodeType

import numba
from numba.extending import is_jitted

import openral_census
from openral_census.geometry.code_cache import code_key, compiled_sources
from openral_census.geometry.compile_notice import NOTICE

PACKAGE = Path(openral_census.__file__).parent
CALLER = """
from openral_census.geometry.arrays import compiled
from openral_census.callee import answer

@compiled
def ask():
    return answer()
"""
CALLEE = """
from openral_census.geometry.arrays import compiled

@compiled
def answer():
    return {}
"""


def test_a_caller_runs_the_new_code_of_a_callee_and_the_old_code_is_kept(tmp_path):
    package = tmp_path / "openral_census"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(CALLER)
    script = "from openral_census.caller import ask; print(ask(), len(ask.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(answer):
        (package / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run(1), run(2)] == [["1", "0"], ["2", "0"]]
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_the_key_changes_with_numba(monkeypatch):
    before = code_key()
    monkeypatch.setattr(numba, "__version__", "0.0")
    assert code_key() != before


def names_in(code):
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def imported_from(file):
    """The module of the package that each name in the file is imported from."""
    return {
        alias.asname or alias.name: import_module(node.module)
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("openral_census")
        for alias in node.names
    }


def test_the_key_covers_every_file_that_compiled_code_reads():
    hashed = set(compiled_sources())
    checked = 0
    for file in hashed:
        module = import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
        sources = imported_from(file)
        for function in filter(is_jitted, vars(module).values()):
            assert Path(function.py_func.__code__.co_filename) in hashed
            if function.py_func.__module__ == module.__name__:
                checked += 1
                read = names_in(function.py_func.__code__) & sources.keys()
                assert {n for n in read if Path(sources[n].__file__) not in hashed} == set(), (
                    function
                )
    assert checked > 100


def test_compiling_is_announced_once_and_loading_is_not(tmp_path):
    script = (
        "from openral_census.geometry.extremes import direction_bin; direction_bin((1., 0., 0.))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    options = {"env": environment, "capture_output": True, "text": True, "check": True}
    first, second = (subprocess.run([sys.executable, "-c", script], **options) for _ in range(2))
    assert first.stderr.splitlines().count(NOTICE) == 1
    assert (first.stdout, second.stderr) == ("", "")
