"""Resources that exist in Azure, written as manifests."""
