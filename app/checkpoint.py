"""The file from which a killed campaign resumes."""

import json
import logging
import time
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rbfhil.model.errors import InputError
from rbfhil.model.files import StrPath, digest, write_text
from rbfhil.model.pieces import Plan
from rbfhil.model.schema import Schema, parse_json
from rbfhil.model.tally import Tally
from rbfhil.provenance import Settings, data_digest, network_digest, to_json
from rbfhil.rounds import Round, Rounds

logger = logging.getLogger(__name__)

#: Work between two saves; more where that keeps saving within `SAVING_SHARE` of the time.
SECONDS_BETWEEN = 1.0
SAVING_SHARE = 0.05


class _Document(Schema):
    format: Literal["rbfhil-checkpoint"]
    version: Literal[1]
    campaign: dict[str, Any]
    state: dict[str, Any]
    state_digest: str


class Checkpoint:
    """Without a path, it keeps nothing."""

    def __init__(self, path: StrPath | None, rounds: Rounds, backend: str) -> None:
        self._path = None if path is None else Path(path)
        self._rounds, self._backend = rounds, backend
        # The first save comes at once, to show a path that cannot be written before hours pass.
        self._due = time.monotonic()

    @cached_property
    def _identity(self) -> dict[str, Any]:
        rounds, campaign = self._rounds, self._rounds.campaign
        identity = Settings.of(campaign).to_dict() | {
            "trials": len(rounds.trial_range),
            "precision": rounds.precision,
            "every_trial": rounds.every_trial,
            "network": network_digest(campaign.network),
            "data": data_digest(campaign.x, campaign.y),
            "backend": self._backend,
            "rbfhil_version": version("rbfhil"),
        }
        return dict(json.loads(to_json(identity)))

    def save_when_due(self, current: Round) -> None:
        if time.monotonic() >= self._due:
            self.save(current)

    def save(self, current: Round) -> None:
        if self._path is None:
            return
        began = time.monotonic()
        state = {
            "tallies": [vars(tally) for tally in current.tallies],
            "round_begins": current.plan.blocks[0, 0],
            "rows_each": current.plan.rows_each,
            "trials_each": current.plan.trials_each,
            "pieces_done": current.pieces_done,
        }
        document = {"format": "rbfhil-checkpoint", "version": 1, "campaign": self._identity}
        checked = {"state_digest": digest(to_json(state)), "state": state}
        write_text(self._path, to_json(document | checked))
        self._due = began + max(SECONDS_BETWEEN, (time.monotonic() - began) / SAVING_SHARE)

    def resume(self) -> Round | None:
        if self._path is None or not self._path.exists():
            return None
        try:
            state = self._read(self._path)
        except InputError as error:
            raise InputError(
                f"{error} To start afresh, remove that file or name another with --checkpoint."
            ) from None
        campaign, tallies = self._rounds.campaign, []
        for saved in state["tallies"]:
            blocks = np.array(saved["blocks"], np.int64)
            tallies.append(Tally.empty(blocks, campaign.sites.outputs, self._backend != "float"))
            for name, values in saved.items():
                getattr(tallies[-1], name)[:] = values
        blocks = blocks[blocks[:, 0] >= state["round_begins"]]
        plan = Plan(blocks, campaign.samples, state["rows_each"], state["trials_each"])
        current = Round(tallies, plan, state["pieces_done"])
        logger.info(
            "Resuming from %s, after %s trials' work.", self._path, f"{current.trials_done:,}"
        )
        return current

    def _read(self, path: Path) -> dict[str, Any]:
        document = parse_json(_Document, path, "checkpoint")
        ours, theirs = self._identity, document.campaign
        if differing := [key.replace("_", " ") for key in ours if ours[key] != theirs.get(key)]:
            raise InputError(
                f"{path} is the checkpoint of another campaign: "
                f"it differs in {', '.join(differing)}."
            )
        if digest(to_json(document.state)) != document.state_digest:
            raise InputError(f"{path} is not a usable checkpoint: its sums have been changed.")
        return document.state
