"""Users' data files, read as they were saved.

The readers load on first use, so that the command line can name `ReadOptions` at no cost.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
