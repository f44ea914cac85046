"""From a trained network to a hardware plan, by way of two graphs.

    front end > float graph > fuse, quantise > integer graph > choose_engines, fold, buffer, place

Each pass has a module of its name. The integer graph alone decides the outputs.
"""
