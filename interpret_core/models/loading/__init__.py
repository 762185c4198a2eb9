"""What the readers of every library's files share."""
