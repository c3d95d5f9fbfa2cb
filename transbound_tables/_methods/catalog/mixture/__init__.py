"""The mixture bound of docs/proofs/mixture.md. It may import the rest of `_methods`, and
`_numerics`.
"""

from .method import Mixture

METHOD = Mixture()
