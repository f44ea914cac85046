"""Has Spiker+ write its VHDL. Runs in Spiker+'s environment, in the folder of weights.npz."""

import sys

import numpy as np
import torch
from spikerplus import NetBuilder, VhdlGenerator
from spikerplus.vhdl import write_vhdl

NEURONS = {
    "neuron_model": "lif",
    "beta": 1 - 2**-4,  # its decay is a shift
    "threshold": 1.0,
    "reset_mechanism": "subtract",
}
WIDTHS = {"weights_bw": 4, "neurons_bw": 6, "fp_dec": 3}


def main(steps: int) -> None:
    matrices = list(np.load("weights.npz").values())
    layers = {f"layer_{n}": {**NEURONS, "n_neurons": len(each)} for n, each in enumerate(matrices)}
    network = NetBuilder({"n_cycles": steps, "n_inputs": matrices[0].shape[1], **layers}).build()
    dense = [module for module in network.modules() if isinstance(module, torch.nn.Linear)]
    for module, matrix in zip(dense, matrices, strict=True):
        module.weight.data = torch.tensor(matrix, dtype=torch.float32)
    # The core alone, with its weights in VHDL arrays and not in Vivado's memory blocks.
    core = VhdlGenerator(network, WIDTHS).generate(functional=True, interface=False)
    write_vhdl(core, output_dir="vhdl")


if __name__ == "__main__":
    main(int(sys.argv[1]))
