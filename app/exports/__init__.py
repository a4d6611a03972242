"""Job scripts and tables for the user to submit."""
