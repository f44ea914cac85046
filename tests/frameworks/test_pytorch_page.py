"""docs/pytorch.md says what the code does."""

import re
from dataclasses import fields

from support import ROOT, examples

import snnrtl
from snnrtl.compiler.frontend.pytorch.neurons.neuron import FIRINGS, RESETS, ROLES, TIMES


def test_the_examples_run():
    for example in examples("docs/pytorch.md", "python"):
        exec(example, {})


def test_every_field_and_choice_of_a_neuron_is_explained():
    quoted = re.findall(r'`"?(\w+)"?`', (ROOT / "docs" / "pytorch.md").read_text("utf-8"))
    names = [field.name for field in fields(snnrtl.Neuron)]
    assert {*names, *FIRINGS, *RESETS, *ROLES, *TIMES} <= set(quoted)
