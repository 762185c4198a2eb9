"""The Paribus service. Its public surface is its HTTP routes and the `paribus` command."""
