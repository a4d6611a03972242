"""Other ways to solve the same problems. None of them uses runplan's solver."""
