"""Every rule, grouped by the evidence that it judges."""
