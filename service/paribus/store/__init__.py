"""What the gateway and the workers share: records in Redis, blobs and the queues."""
