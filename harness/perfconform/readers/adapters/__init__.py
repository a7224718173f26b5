"""What `--reader` names: the user's own adapter, or a built-in one."""
