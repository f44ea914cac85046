"""From a trained network to a hardware plan, by way of two graphs.

    front end > float graph > fuse, quantise > integer graph > plan, place

Each pass has a module of its name. The integer graph alone decides the outputs.
"""
