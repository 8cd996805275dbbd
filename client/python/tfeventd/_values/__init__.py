"""From a caller's arguments to summaries. Nothing here knows of a writer."""
