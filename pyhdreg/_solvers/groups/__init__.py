"""Block coordinate descent along a path of levels, for groups of orthonormal columns.

`subproblem` states the objective, `steps` lowers it at one level, `path` goes from level to level,
`jacobian` differentiates a solution, and `bases` makes the groups orthonormal.
"""
