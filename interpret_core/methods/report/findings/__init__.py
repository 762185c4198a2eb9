"""What a report claims, and the rule for each claim."""
