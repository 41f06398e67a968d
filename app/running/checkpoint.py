"""What a campaign saves in its checkpoint, and how it resumes from that."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tally import ARRAYS, Tally
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import StrPath, digest
from rbfhil.running.backends import EITHER_BOARD, BackendKind, recorded_backend
from rbfhil.running.checkpoint_file import CheckpointFile, offering_a_fresh_start
from rbfhil.running.planning import Plan
from rbfhil.running.provenance import Settings, data_digest, network_digest, specimen_sums, to_json
from rbfhil.running.rounds import Round, Rounds

logger = logging.getLogger(__name__)

#: Floating-point sums may differ by this part from one machine or library to the next.
_ROUNDING = 1e-9


def as_begun(campaign: Campaign, path: StrPath | None) -> Campaign:
    """Work goes on with the defaults that it was begun with, whatever they are now."""
    with suppress(InputError):  # resuming will say what is wrong with the file
        if (saved := CheckpointFile(path, "campaign").read(campaign)) is None:
            return campaign
        changes, tolerances = dict[str, Any](), saved.identity.get("tolerances")
        if campaign.is_conditioned:
            changes["condition_on_hit"] = "condition_on_hit" in saved.identity
        if campaign.repair is not None:
            changes["anchor_repair"] = "anchor_repair" in saved.identity
        if saved.is_early and campaign.tolerance is None and all(tolerances or ()):
            changes["tolerance"] = tolerances
        return replace(campaign, **changes)
    return campaign


class Checkpoint:
    """Without a path, it keeps nothing."""

    def __init__(self, file: CheckpointFile, rounds: Rounds, backend: BackendKind) -> None:
        self._file = file
        self._rounds, self._is_early = rounds, False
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
        limits = [t if t < np.inf else None for t in self._rounds.campaign.tolerances]
        return {
            "identity": self._identity | {"backend": self.backend.name, "tolerances": limits},
            "specimen": self._specimen,
            "state": state,
            "is_early": self._is_early,
        }

    def resume(self) -> Round | None:
        if (begun := self._file.read(self._rounds.campaign)) is None:
            return None
        with offering_a_fresh_start():
            backend = recorded_backend(str(begun.identity.get("backend")))
            same_results = partial(self._gives_the_same_sums, begun.specimen)
            self._file.check(self._differences(begun.identity, backend), same_results)
        self.backend, self._is_early = backend, begun.is_early
        path, state = self._file.path, begun.state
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

    def _differences(self, saved: dict[str, Any], backend: BackendKind) -> list[str]:
        campaign = self._rounds.campaign
        ours, theirs = (_in_use(each, campaign) for each in (self._identity, saved))
        ours = dict.fromkeys(("condition_on_hit", "repair", "protect", "anchor_repair")) | ours
        differing = [key.replace("_", " ") for key in ours if ours[key] != theirs.get(key)]
        either = backend is EITHER_BOARD and self.backend.design == "flashed"
        if backend != self.backend and not either:
            differing.append("backend")
        if differing:
            return differing
        limits = [np.inf if limit is None else limit for limit in saved.get("tolerances") or ()]
        if _agree(limits, campaign.tolerances.tolist(), _ROUNDING):
            return []
        return [f"tolerance, which was {', '.join(map(str, limits))}"]

    def _gives_the_same_sums(self, specimen: Any) -> bool:
        rounding = 0 if self.backend.bit_exact else _ROUNDING
        return specimen is None or _agree(specimen, self._specimen, rounding)


def _in_use(settings: dict[str, Any], campaign: Campaign) -> dict[str, Any]:
    """Without those that change nothing in `campaign`, in the rates too."""
    return {
        name: _in_use(value, campaign) if isinstance(value, dict) else value
        for name, value in settings.items()
        if name not in campaign.kind.unused_settings
    }


def _agree(ones: list[float], others: list[float], rounding: float) -> bool:
    return len(ones) == len(others) and np.allclose(ones, others, rtol=rounding, atol=0)
