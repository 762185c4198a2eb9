"""The supervisor and the private Redis of `paribus serve`."""
