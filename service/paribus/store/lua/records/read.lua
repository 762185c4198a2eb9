return describe(args.id)
