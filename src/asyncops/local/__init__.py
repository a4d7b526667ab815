"""A simulated Azure and a local control plane. The operator never imports this package."""
