"""`perfconform run`: the plan, the bench that carries it out, and pytest around both."""
