# A stand-in with the two fields that are known.
bool latched
uint8 drop_reason
