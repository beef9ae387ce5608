"""The base of backends whose kernels never run in this process."""

import copy
from typing import Self

from onert_core.plugin.backend import Backend


class RemoteBackend(Backend):
    """It survives its kernels' crashes and hangs by itself, so it is never put in a worker."""

    timeout: float
    """The seconds that one request may take."""

    def with_timeout(self, seconds: float) -> Self:
        changed = copy.copy(self)
        changed.timeout = seconds
        return changed
