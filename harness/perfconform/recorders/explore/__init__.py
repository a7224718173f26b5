"""`perfconform explore`: generating scenarios, and cutting down those that show a fault."""
