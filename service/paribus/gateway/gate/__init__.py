"""Whether a model may be promoted, and the evidence for that decision."""
