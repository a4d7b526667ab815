"""A Kubernetes operator for Azure resources."""
