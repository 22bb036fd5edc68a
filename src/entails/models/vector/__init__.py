"""Vector models: an encoder that reads each text alone, and a head that labels a pair of its vectors."""
