return earlier_reply()
