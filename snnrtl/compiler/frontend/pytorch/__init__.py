"""The front end for PyTorch models. Importing this package does not load torch."""
