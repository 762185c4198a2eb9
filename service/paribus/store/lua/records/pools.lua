return cjson.encode(live_pools())
