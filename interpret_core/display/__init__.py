"""Charts and pages. Nothing here loads a chart library until something is drawn."""
