"""Proofs, and the mutants that grade the benches."""
