"""Evidence bundles: the one thing that the agent and the judge share."""
