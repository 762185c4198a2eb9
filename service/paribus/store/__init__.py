"""What the gateway and the workers share: records in Redis, blobs, the queues, settings."""
