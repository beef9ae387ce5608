"""A campaign, split into tasks that each repeat exactly."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onert_core.campaign.builds import Build, Offer
from onert_core.campaign.file import Campaign, JudgeSettings
from onert_core.campaign.zoo import SourceFile, Zoo
from onert_core.inputs import Preparation
from onert_core.judge import Verdict
from onert_core.report.campaign_results import TaskResult
from onert_core.verify.conformance.cells import Cell
from onert_core.verify.repro import folder_name

CASES_PER_TASK = 200
FOLDER_PATTERN = r"[a-z0-9_]*-[0-9a-f]{12}"


@dataclass(frozen=True)
class Task:
    """One unit of work. Its result depends on its fields and on nothing else."""

    backend: str
    build: Build
    judging: JudgeSettings
    subject: str
    """A model's name, or an op and a dtype."""
    variant: str
    """Which input, or which cases."""

    kind = ""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.subject} on {self.backend}, {self.variant}"

    @property
    def sources(self) -> tuple[SourceFile, ...]:
        """The files that a worker needs for it."""
        return ()

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    @property
    def folder(self) -> str:
        """The name of the folder for its page and repros."""
        title = folder_name(self.subject.rpartition("/")[2][:60], self.backend)
        return f"{title}-{self.fingerprint[:12]}"

    def result(self, verdict: Verdict, summary: str, **more: Any) -> TaskResult:
        about = self.kind, self.subject, self.backend, self.variant
        versions, code = self.build.versions, self.build.code
        more["declared"] = self.build.declared
        return TaskResult(self.name, verdict, summary, *about, versions=versions, code=code, **more)


@dataclass(frozen=True)
class TaskOutput:
    """What a worker sends back for a task, and what is stored."""

    result: TaskResult
    files: bytes = b""
    """A zip of the task's page and repros."""
    lasting: bool = True
    """False if the next run should repeat the task, for example after a worker's disk was full."""


@dataclass(frozen=True)
class InputFile:
    source: SourceFile
    preparation: Preparation
    must_fit: bool
    """True if it is named after this model. Other files are skipped where they do not fit."""


@dataclass(frozen=True)
class DiffTask(Task):
    model: SourceFile
    input: InputFile | int | None
    """A file or a seed. None if the folder of inputs has nothing for this model."""

    kind = "diff"

    @property
    def sources(self) -> tuple[SourceFile, ...]:
        if isinstance(self.input, InputFile):
            return self.model, self.input.source
        return (self.model,)


@dataclass(frozen=True)
class ConformTask(Task):
    cell: Cell
    cases: int
    seed: int

    kind = "conform"


@dataclass(frozen=True)
class TaskList:
    """Generates the tasks on each pass, to save memory. A model's tasks are consecutive."""

    campaign: Campaign
    zoo: Zoo
    offers: Mapping[str, Offer]

    def __iter__(self) -> Iterator[Task]:
        judging = self.campaign.judging
        for model in self.zoo.models:
            for variant, given in self._inputs(model):
                for backend, offer in self.offers.items():
                    yield DiffTask(backend, offer.build, judging, model.name, variant, model, given)
        for cell in sorted({cell for offer in self.offers.values() for cell in offer.cells}):
            for backend, offer in self.offers.items():
                for cases, seed in self._batches(offer.cells.get(cell, 0)):
                    head = backend, offer.build, judging, str(cell), f"seed {seed}"
                    yield ConformTask(*head, cell, cases, seed)

    def _inputs(self, model: SourceFile) -> Iterator[tuple[str, InputFile | int | None]]:
        campaign = self.campaign
        if isinstance(campaign.inputs, int):
            for seed in range(campaign.seed, campaign.seed + campaign.inputs):
                yield f"seed {seed}", seed
            return
        own = self.zoo.own_inputs.get(model)
        for file in own or self.zoo.common_inputs:
            yield file.name, InputFile(file, campaign.preparation, must_fit=bool(own))
        if not own and not self.zoo.common_inputs:
            yield "no input", None

    def _batches(self, cases: int) -> Iterator[tuple[int, int]]:
        for seed, done in enumerate(range(0, cases, CASES_PER_TASK), self.campaign.seed):
            yield min(CASES_PER_TASK, cases - done), seed
