"""What the harness runs: scenarios, reader fixtures and known failures."""
