"""Questions that take one or more solves, and the example campaigns."""
