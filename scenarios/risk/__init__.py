"""Plans under uncertain times and failures."""
