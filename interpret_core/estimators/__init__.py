"""What a fitted estimator is made of, how to call it, and how to fit it again."""
