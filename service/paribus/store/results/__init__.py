"""A job's result, and the files that it has in the blob store, which go when the job does."""
