"""The generic loop: gather facts, decide, save, make at most one change."""
