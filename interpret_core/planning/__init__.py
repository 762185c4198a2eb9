"""What every method is made of: a plan, its parameters, its result, and what it works on."""
