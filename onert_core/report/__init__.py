"""Render the results of diff, conform and campaigns: in a terminal, as HTML and as JUnit XML."""
