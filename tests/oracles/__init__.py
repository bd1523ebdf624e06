"""Checks what mnc reads and writes against the packages that define those formats."""
