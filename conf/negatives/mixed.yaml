name: mixed
typed: 8  # per positive, beside the n uniform ones
