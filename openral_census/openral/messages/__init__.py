"""One module for each message type. Each raises InputError for a message it cannot trust."""
