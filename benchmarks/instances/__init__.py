"""The problems that the solver is measured on, each as an ordinary campaign."""
