"""Draw test cases from the op specs, judge a backend on them, and shrink and save failures."""
