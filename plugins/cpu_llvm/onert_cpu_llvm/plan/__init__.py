"""From a graph to a list of calls: fusion, placement in memory and the arena."""
