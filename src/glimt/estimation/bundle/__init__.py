"""Bundle adjustment, global positioning and triangulation."""
