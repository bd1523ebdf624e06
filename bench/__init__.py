"""Benchmarks of mnc against other systems and against the limits of the CPU.

Run `python -m bench --mnc PATH` from the root of the repository, on Linux. Every figure is the
median of passes in which the things compared take turns, and every ratio compares two figures of
one section of one run. Each module's docstring gives its part of the method.
"""
