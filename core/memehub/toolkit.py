"""Helpers for plugins that do more than a contract asks. `toolkit.pyi` lists them.

Unlike the names of `memehub` itself, they may change in any release.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("memehub", __file__)
