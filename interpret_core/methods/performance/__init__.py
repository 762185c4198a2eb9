"""How good a model is: overall, by class, by segment and by protected group."""
