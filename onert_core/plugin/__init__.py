"""The plugin API, and the discovery of installed plugins."""
