"""Marks the generators that become Verilog modules of their own."""

from myhdl import block

module = block
