"""Golden models: untimed, plain Python, and readable as the specification."""
