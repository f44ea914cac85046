"""A NIR file becomes an integer network in these passes:

read > chain > normalise > dynamics > (count_mode) > simplify > quantise > schedule
"""
