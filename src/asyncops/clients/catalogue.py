"""The built-in kinds, found through the same entry point as a plugin's."""

from asyncops.clients import resources

CLIENTS = (*resources.CLIENTS,)
