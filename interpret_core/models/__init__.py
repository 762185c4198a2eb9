"""One interface to every model. Each library is known in its own folder, and only there."""
