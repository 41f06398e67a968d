"""The file from which a killed campaign resumes.

It names no release and no source file. It records the campaign, and the sums of a few specimen
trials, which any release that would give other results fails to reproduce.
"""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import ARRAYS, Tally
from rbfhil.model.campaign.tolerance import DEFAULT_TOLERANCE
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, digest
from rbfhil.model.support.schema import Schema, parse_json
from rbfhil.running.backends import EITHER_BOARD, BackendKind, recorded_backend
from rbfhil.running.checkpoint_file import CheckpointFile, offering_a_fresh_start
from rbfhil.running.planning import Plan
from rbfhil.running.provenance import Settings, data_digest, network_digest, specimen_sums, to_json
from rbfhil.running.rounds import Round, Rounds

logger = logging.getLogger(__name__)

#: Floating-point sums may differ by this part from one machine or library to the next.
_ROUNDING = 1e-9


class _Document(Schema):
    format: Literal["rbfhil-checkpoint"]
    version: Literal[1, 2, 3]
    campaign: dict[str, Any]
    #: Version 1 has neither of these two.
    tolerances: list[float | None] | None = None
    specimen: list[float] | None = None
    state: dict[str, Any]
    state_digest: str


def _read_document(path: Path, campaign: Campaign) -> _Document:
    document = parse_json(_Document, path, "checkpoint")
    if document.tolerances is None:  # version 1, whose default was that of the rows
        network, y, given = campaign.network, campaign.y, document.campaign.get("tolerance")
        deviations = np.where(np.ptp(y, axis=0), y.std(axis=0), network.output_scales)
        limits = [None] * y.shape[1] if network.classes else list(DEFAULT_TOLERANCE * deviations)
        limits = [given] * y.shape[1] if isinstance(given, int | float) else limits
        return document.model_copy(update={"tolerances": limits})
    return document


def as_begun(campaign: Campaign, path: StrPath | None) -> Campaign:
    """Work goes on with the defaults that it was begun with, whatever they are now."""
    if path is None or not Path(path).exists():
        return campaign
    with suppress(InputError):  # resuming will say what is wrong with the file
        document, changes = _read_document(Path(path), campaign), dict[str, Any]()
        if campaign.is_conditioned:
            changes["condition_on_hit"] = "condition_on_hit" in document.campaign
        if campaign.repair is not None:
            changes["anchor_repair"] = "anchor_repair" in document.campaign
        # Before version 3, the default tolerance came from the rows.
        if document.version < 3 and campaign.tolerance is None and all(document.tolerances or ()):
            changes["tolerance"] = document.tolerances
        return replace(campaign, **changes)
    return campaign


class Checkpoint:
    """Without a path, it keeps nothing."""

    def __init__(self, file: CheckpointFile, rounds: Rounds, backend: BackendKind) -> None:
        self._file = file
        self._rounds, self._version = rounds, 3
        #: What did the work, that of earlier runs included.
        self.backend = backend

    @cached_property
    def _identity(self) -> dict[str, Any]:
        rounds, campaign = self._rounds, self._rounds.campaign
        identity = Settings.of(campaign).to_dict() | {
            "trials": len(rounds.trial_range),
            "precision": rounds.precision,
            "every_trial": rounds.every_trial,
            "network": network_digest(campaign.network),
            "data": data_digest(campaign.x, campaign.y),
        }
        if campaign.repair is not None:
            identity["repair"] = data_digest(*campaign.repair)
        if "custom" in identity:  # too long to write at every save
            identity["custom"] = digest(to_json(identity["custom"]))
        del identity["tolerance"]  # a default is compared by what it comes to
        return dict(json.loads(to_json(identity)))

    @cached_property
    def _specimen(self) -> list[float]:
        return specimen_sums(self._rounds.campaign, self._rounds.trial_range, self.backend)

    def save(self, current: Round, now: bool = False) -> None:
        self._file.save(lambda: self._document(current), now)

    def _document(self, current: Round) -> dict[str, Any]:
        state = {
            "tallies": [
                {name: getattr(tally, name) for name in ARRAYS} for tally in current.tallies
            ],
            "round_begins": current.plan.blocks[0, 0],
            "rows_each": current.plan.rows_each,
            "trials_each": current.plan.trials_each,
            "pieces_done": current.pieces_done,
        }
        return {
            "format": "rbfhil-checkpoint",
            "version": self._version,
            "campaign": self._identity | {"backend": self.backend.name},
            "tolerances": [t if t < np.inf else None for t in self._rounds.campaign.tolerances],
            "specimen": self._specimen,
            "state": state,
        }

    def resume(self) -> Round | None:
        path = self._file.path
        if path is None or not path.exists():
            return None
        with offering_a_fresh_start():
            state = self._read(path)
        campaign, tallies = self._rounds.campaign, []
        for saved in state["tallies"]:
            blocks = np.array(saved["blocks"], np.int64)
            tallies.append(Tally.empty(blocks, campaign.sites.outputs, self.backend.bit_exact))
            for name, values in saved.items():
                getattr(tallies[-1], name)[:] = values
        blocks = blocks[blocks[:, 0] >= state["round_begins"]]
        plan = Plan(blocks, campaign.samples, state["rows_each"], state["trials_each"])
        current = Round(tallies, plan, state["pieces_done"])
        logger.info("Resuming from %s, after %s trials' work.", path, f"{current.trials_done:,}")
        return current

    def _read(self, path: Path) -> dict[str, Any]:
        document = _read_document(path, self._rounds.campaign)
        same_results = partial(self._gives_the_same_sums, document.specimen)
        self._file.check(
            self._differences(document), same_results, document.state, document.state_digest
        )
        self.backend, self._version = _backend_of(document), max(2, document.version)
        return document.state

    def _differences(self, document: _Document) -> list[str]:
        campaign = self._rounds.campaign
        ours, theirs = (_in_use(each, campaign) for each in (self._identity, document.campaign))
        ours = dict.fromkeys(("condition_on_hit", "repair", "protect", "anchor_repair")) | ours
        differing = [key.replace("_", " ") for key in ours if ours[key] != theirs.get(key)]
        backend = _backend_of(document)
        either = backend is EITHER_BOARD and self.backend.design == "flashed"
        if backend != self.backend and not either:
            differing.append("backend")
        if differing:
            return differing
        limits = [np.inf if limit is None else limit for limit in document.tolerances or ()]
        if _agree(limits, campaign.tolerances.tolist(), _ROUNDING):
            return []
        return [f"tolerance, which was {', '.join(map(str, limits))}"]

    def _gives_the_same_sums(self, specimen: list[float] | None) -> bool:
        """Version 1 has no specimen, but the tests hold every release to its sums."""
        rounding = 0 if self.backend.bit_exact else _ROUNDING
        return specimen is None or _agree(specimen, self._specimen, rounding)


def _in_use(settings: dict[str, Any], campaign: Campaign) -> dict[str, Any]:
    """Without those that change nothing in `campaign`, in the rates too."""
    return {
        name: _in_use(value, campaign) if isinstance(value, dict) else value
        for name, value in settings.items()
        if name not in campaign.kind.unused_settings
    }


def _backend_of(document: _Document) -> BackendKind:
    return recorded_backend(str(document.campaign.get("backend")), document.version == 1)


def _agree(ones: list[float], others: list[float], rounding: float) -> bool:
    return len(ones) == len(others) and np.allclose(ones, others, rtol=rounding, atol=0)
