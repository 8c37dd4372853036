"""Pictures of graphs, errors and detections, for notebooks and HTML pages."""
