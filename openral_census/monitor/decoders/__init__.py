"""One module a message type. Each raises InputError for a message that it cannot trust."""
