"""Random edits under random faults, judged by what the simulator saw."""
