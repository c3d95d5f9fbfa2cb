"""What the other folders share, none of it arithmetic: limits, progress, hashes of sources and the
cache of compiled code. It imports no other folder, and of the query package only
`transbound_tables._doorway`.
"""
