"""The conformance suite for resource clients. It needs the extra `testing`."""

from asyncops.testing.conformance import Conformance

__all__ = ["Conformance"]
