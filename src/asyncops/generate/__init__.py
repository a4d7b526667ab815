"""Reads facts about ARM types from the `azure-mgmt-*` packages. The operator never imports this."""
