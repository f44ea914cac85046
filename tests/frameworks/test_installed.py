"""snnrtl beside the four frameworks, and the older nir that Sinabs asks for."""

import subprocess
import sys
from importlib.metadata import requires

from networks import DATA, checked
from packaging.requirements import Requirement
from support import ROOT


def test_snnrtl_and_sinabs_allow_the_same_nir():
    lines = [*(ROOT / "requirements.txt").read_text().splitlines(), *requires("sinabs")]
    wanted = [Requirement(line) for line in lines if line.startswith("nir")]
    assert ["1.0.4" in each.specifier for each in wanted if each.name == "nir"] == [True, True]


def test_a_nir_file_compiles_with_the_nir_that_is_installed():
    path = DATA / "trained" / "spikingjelly_conv.nir"
    result = checked(path, path.with_suffix(".npz"))
    assert result["comparisons"][0]["same_counts"] == 200


def test_snnrtl_loads_no_torch_where_it_could():
    path = DATA / "trained" / "spikingjelly_conv.nir"
    code = (
        "import sys, snnrtl; snnrtl.Neuron(decay=0.5); "
        "snnrtl.compile(sys.argv[1], 'net', framework='spikingjelly', unchecked=True); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)
