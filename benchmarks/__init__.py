"""The benchmark and the soak. Both run real processes on loopback, against a simulated Azure."""
