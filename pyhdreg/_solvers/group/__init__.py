"""Block coordinate descent along a path of penalties, for groups of orthonormal columns.

`subproblem` states the objective, `steps` lowers it at one μ, `active` keeps the active set, and
`path` goes from one μ to the next. `newton` helps where sweeps are slow. `jacobian` differentiates
a solution, `bases` makes the groups orthonormal, and `sparse` reads sparse columns in place.
"""
