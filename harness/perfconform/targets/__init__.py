"""Where scenarios run. A target only gathers evidence; verdicts are reached on the host."""
