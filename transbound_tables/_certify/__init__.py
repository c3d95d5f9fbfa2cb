"""Certificates, their schema and checking, planning and sampling. It may import `_methods`,
`_table` and `_numerics`, and knows a method only through the registry.
"""
