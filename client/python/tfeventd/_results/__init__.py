"""Results out of event files."""
