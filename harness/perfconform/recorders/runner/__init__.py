"""`perfconform run`: the plan, its cases, and pytest around both."""
