"""What waits and what runs: queues, leases, and who can do what."""
