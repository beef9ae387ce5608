"""Turn a graph into a list of calls: fuse nodes, cut bands and assign memory."""
