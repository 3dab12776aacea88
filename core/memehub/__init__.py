"""Find harmful memes. `__init__.pyi` lists the public names, for programs and plugins alike."""

import os

import lazy_loader

# OpenBLAS's threads otherwise spin after each product, which doubles the processor time of
# many small ones. It reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Resolved on first use, so that `memehub --help` loads no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
