"""From voters' predictions to bounds on their vote. It may import `_certify` and the folders below
that.
"""

from .._loading import lazy_names

# Released pickles name this folder.
__getattr__ = lazy_names(globals(), {"EnsembleCertificate": ".certificate"})
