"""What the other folders share: limits, hashes of sources, and the cache of compiled code."""
