"""A model's inputs: seeded random ones, or files converted to fit the model."""

from onert_core.inputs.loading import Loaded, load_inputs
from onert_core.inputs.preparation import Preparation
from onert_core.inputs.seeded import random_inputs

__all__ = ["Loaded", "Preparation", "load_inputs", "random_inputs"]
