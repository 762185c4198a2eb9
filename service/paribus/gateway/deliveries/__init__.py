"""What must reach another system: callbacks, write-backs, and the start of subscribed jobs."""
