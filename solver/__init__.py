"""Selection, scheduling, the search that joins them, and the plan verifier."""
