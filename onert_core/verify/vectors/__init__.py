"""Test vectors: files for a device that we cannot call, and the judging of its results."""
