"""One short bench for each block: its stimulus, its model, its arrays and its waves."""
