"""The process around the loop: kopf, the Lease, probes and metrics."""
