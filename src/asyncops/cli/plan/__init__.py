"""`asyncops plan`: the loop's own passes, rehearsed on the cluster as it would be."""
