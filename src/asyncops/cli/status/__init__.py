"""`asyncops status`: where each object is, and why."""
