"""The `asyncops` command."""
