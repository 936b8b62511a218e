"""Checks an installation from outside the checkout. scripts/test-python runs it as a program."""

import importlib.metadata
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

import ndcopy

package = Path(ndcopy.__file__).parent
home = Path(sys.argv[1])
assert package.parent == home, f"{package} was imported instead of the package in {home}"
assert ndcopy.__version__ == importlib.metadata.version("ndcopy")
assert all((package / name).exists() for name in ("py.typed", "_core.pyi"))

src = np.arange(24.0).reshape(2, 3, 4)
parent = np.full((4, 3, 4), -1, "f4")
ndcopy.copy(parent[..., 1:3], src.T)
assert (parent[..., 1:3] == src.T).all()
assert (parent[..., ::3] == -1).all()

# Importing and a host copy load no driver or module, and nothing that the machine may lack.
loaded = {Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines()}
assert not [path for path in loaded if path.name.startswith(("libcuda", "libndcopy_"))]
for path in loaded:
    if path.name.startswith(("libndcopy", "libhwy", "libfmt")):
        assert path.parent == package / "lib", f"{path} is not the package's"
assert not {"torch", "cupy", "jax"} & set(sys.modules)

array = ndcopy.to(src.T, ndcopy.best_device(), "bfloat16", pinned=True)
assert (np.asarray(array) == src.T).all()

in_environment = home == Path(sysconfig.get_path("platlib"))
command = (Path(sys.prefix) if in_environment else home) / "bin" / "ndcopy"
table = package / "share/ndcopy/workloads/applications.tsv"
row = table.read_text().splitlines()[1].split("\t")[0]
said = subprocess.run(
    [command, "verify", table, "--row", row],
    check=True,
    capture_output=True,
    text=True,
    env=os.environ | {"LD_DEBUG": "libs"},
)
assert " passed, 0 failed" in said.stdout
for line in said.stderr.splitlines():
    if "calling init:" in line and ("libhwy" in line or "libfmt" in line):
        assert str(package) in line, line
assert subprocess.run([command, "nonsense"], check=False, capture_output=True).returncode == 2

modules = sorted(path.name for path in (package / "lib").glob("libndcopy_*.so"))
assert modules == sorted(sys.argv[2:]), f"the package has the modules {modules}"
print(
    f"{home.name}: ndcopy {ndcopy.__version__} works on {ndcopy.best_device()}; modules {modules}"
)
