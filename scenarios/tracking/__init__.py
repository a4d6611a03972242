"""From a ledger to facts, status and the next plan."""
