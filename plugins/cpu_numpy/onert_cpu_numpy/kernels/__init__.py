"""One module of kernels per family of ops. Importing a module registers its kernels."""

import importlib


def load() -> None:
    import pkgutil

    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")
