import random
from collections import Counter

from support.mutations import mutate, outcome, seed_models


def test_mutated_files_run_or_get_our_own_error():
    models, rng = seed_models(), random.Random(0)
    counts = Counter(outcome(mutate(rng.choice(models), rng), "cpu_numpy") for _ in range(2500))
    counts += Counter(outcome(mutate(rng.choice(models), rng), None) for _ in range(250))
    assert counts["refused"] > 500
    assert counts["ran"] > 200
