"""Compiled kernels: functions of arrays and scalars that know no estimator, table or rule."""
