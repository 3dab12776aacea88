"""Find harmful memes. `__init__.pyi` lists the public names, for programs and plugins alike."""

import lazy_loader

# Resolved on first use, so that `memehub --help` loads no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
