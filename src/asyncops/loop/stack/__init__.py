"""Stacks: a Blueprint, rendered into children, on the same loop as every other kind."""
