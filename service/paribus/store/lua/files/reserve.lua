-- Holds a blob for a while before its job has it, so that it is collected if its writer dies.
redis.call('ZADD', key('holders', args.blob), whole(now + args.hold), args.id)
redis.call('ZADD', key('blob_checks'), whole(now + args.hold), args.blob)
