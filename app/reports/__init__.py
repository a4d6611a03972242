"""Pages and documents that describe a plan."""
