"""Azure Service Operator (ASO) v2 manifests, turned into ours."""
