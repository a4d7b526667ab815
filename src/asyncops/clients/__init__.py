"""Resource clients: they report facts about Azure, and never see Kubernetes."""
