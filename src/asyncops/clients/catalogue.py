"""The built-in kinds, found through the same entry point as a plugin's."""

from asyncops.clients import network, resources, storage

CLIENTS = (*resources.CLIENTS, *storage.CLIENTS, *network.CLIENTS)
