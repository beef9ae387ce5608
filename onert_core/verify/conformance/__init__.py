"""The conformance kit: cases drawn from the op specs, judged, shrunk and saved."""
