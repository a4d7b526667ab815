"""Reads, writes and watches of Kubernetes objects."""
