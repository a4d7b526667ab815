"""The names of `asyncops.api.names`, for programs that import them from here."""

from asyncops.api.names import *  # noqa: F403
