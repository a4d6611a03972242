"""The CP-SAT model of selection and timing together."""
