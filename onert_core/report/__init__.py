"""Findings for people and for programs: terminal summaries, JSON files and HTML pages."""
