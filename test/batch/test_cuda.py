"""The CUDA path with no GPU. Each runs in a process of its own, since numba reads its settings once."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from openral_census import Mirror
from support.data import require

ANSWERS = """
mirror, q = Mirror(sys.argv[1], profile="current", device="cuda"), np.array(json.load(sys.stdin))
print(json.dumps([mirror.stops(q).tolist(), mirror.minima(q).tolist(), len(mirror.stops(q[:0]))]))
"""
REFUSAL = """
try:
    Mirror(sys.argv[1], device="cuda")
except InputError as error:
    print(error)
"""
COMPILING = """
from unittest import mock
from numba import cuda, typeof
from openral_census.kernel.engine import cuda as ours

on_cpu = Mirror(sys.argv[1])._checker
card = mock.Mock(compute_capability=(8, 0))
with mock.patch("numba.cuda.dispatcher.get_current_device", lambda: card):
    for answer, kept in ((ours.answer_stops, np.empty(1, bool)), (ours.answer_minima, np.empty((1, 7)))):
        types = tuple(map(typeof, (on_cpu._tables, np.empty((1, 7)), kept)))
        kernel = ours.kernel_of(answer, on_cpu._plan)
        print(cuda.compile_ptx(kernel, types, cc=(8, 0), device=False, abi="numba")[0])
"""


def run(code, shelf, given="", **environment):
    require(find_spec("numba_cuda"), "numba-cuda")
    imports = "import json, sys, numpy as np; from openral_census import InputError, Mirror\n"
    command, environment = [sys.executable, "-c", imports + code, shelf], os.environ | environment
    done = subprocess.run(command, input=given, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_simulator_gives_the_processors_answers(shelf, poses):
    poses = poses[:12]
    simulated = {"NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"}
    stops, minima, none = json.loads(run(ANSWERS, shelf, json.dumps(poses.tolist()), **simulated))
    mirror = Mirror(shelf, profile="current")
    assert (stops, none) == (mirror.stops(poses).tolist(), 0)
    assert 0 < sum(stops) < len(stops)
    np.testing.assert_allclose(minima, mirror.minima(poses), rtol=0, atol=1e-9)


def test_nvidias_compiler_takes_both_kernels(shelf):
    """The simulator runs any Python, so it would pass code that no GPU can."""
    ptx = run(COMPILING, shelf)
    assert ptx.count(".entry ") == 2
    assert ".extern " not in ptx


@pytest.mark.parametrize(
    ("before", "said"),
    [("", "no NVIDIA GPU"), ("sys.modules['numba_cuda'] = None\n", "openral_census[cuda]")],
)
def test_without_a_gpu_it_fails_in_one_line(shelf, before, said):
    (line,) = run(before + REFUSAL, shelf, CUDA_VISIBLE_DEVICES="").splitlines()
    assert said in line
