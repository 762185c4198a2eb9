"""Models that stay on their own servers, and are asked over HTTP."""
