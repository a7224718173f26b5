"""Testing a recorder: scenarios, profiles, the runner, and the rules on recordings."""
