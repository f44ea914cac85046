"""The pass that chooses each layer's block, its parallelism and its queues, by the cost model.

`menu` lists the ways to build each layer, `selection` finds the cheapest that fit together,
`search` times such designs and improves the best, and `planner` turns a goal into searches.
"""
