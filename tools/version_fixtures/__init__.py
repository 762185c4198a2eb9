"""Small model files from many releases of each library, with the predictions that each gave."""
