"""Measures the operator, and a plain kopf operator beside it."""
