"""What every other package uses: errors, safe text, YAML, and running programs."""
