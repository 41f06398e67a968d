"""The one envelope of every checkpoint. Older ones are migrated here, as they are read."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from rbfhil.model.campaign import Campaign
from rbfhil.model.campaign.tolerance import DEFAULT_TOLERANCE
from rbfhil.model.support.errors import InputError
from rbfhil.model.support.files import digest
from rbfhil.model.support.schema import Schema, parse_json, validate
from rbfhil.running.backends import recorded_backend
from rbfhil.running.provenance import to_json

_FORMAT, _VERSION = "rbfhil-checkpoint", 3
#: The column of an early assessment's sums that counted the announced faults that did harm.
_ANNOUNCED_HARM = 7
#: Those sums lack a first row, for the clock, and the last counts, which only a routed core needs.
_SINCE_ADDED = (1, 0), (0, 5)


class Envelope(Schema):
    """Work under way. It names no release: any that gives the same `specimen` may finish it."""

    work: Literal["campaign", "assessment"]
    #: All that tells this work from another.
    identity: dict[str, Any]
    #: A few results. Version 1 of a campaign has none, but tests hold every release to its sums.
    specimen: list[float] | str | None
    state: dict[str, Any]
    #: Whether release 0.1.0 began the work. A campaign then goes on with that time's defaults.
    is_early: bool = False

    def text(self) -> str:
        sealed = {"state_digest": digest(to_json(self.state))}
        return to_json({"format": _FORMAT, "version": _VERSION, **dict(self), **sealed})


class _AnyVersion(Schema, extra="allow"):
    format: Literal["rbfhil-checkpoint", "rbfhil-assessment-checkpoint"]
    version: Literal[1, 2, 3]
    state: dict[str, Any]
    state_digest: str


class _EarlyCampaign(_AnyVersion):
    campaign: dict[str, Any]
    tolerances: list[float | None] | None = None
    specimen: list[float] | None = None


class _EarlyAssessment(_AnyVersion):
    version: Literal[1]
    assessment: dict[str, Any]
    specimen: str


def read_envelope(path: Path, campaign: Campaign | None = None) -> Envelope:
    """`campaign` is the one that is to resume, if any. Version 1 needs its rows."""
    saved = parse_json(_AnyVersion, path, "checkpoint")
    if digest(to_json(saved.state)) != saved.state_digest:
        raise InputError(f"{path} is not a usable checkpoint: its sums have been changed.")
    contents = dict(saved)
    if saved.format != _FORMAT:
        return _of_early_assessment(validate(_EarlyAssessment, contents, path, "checkpoint"))
    if saved.version < _VERSION:
        return _of_early_campaign(validate(_EarlyCampaign, contents, path, "checkpoint"), campaign)
    return validate(Envelope, contents, path, "checkpoint")


def _of_early_assessment(saved: _EarlyAssessment) -> Envelope:
    for sums in saved.state["sums"].values():
        kept = np.delete(sums["by_part"], _ANNOUNCED_HARM, axis=1)
        sums["by_part"] = np.pad(kept, _SINCE_ADDED)
    same = {"specimen": saved.specimen, "state": saved.state, "is_early": True}
    return Envelope.model_validate({"work": "assessment", "identity": saved.assessment, **same})


def _of_early_campaign(saved: _EarlyCampaign, campaign: Campaign | None) -> Envelope:
    identity, tolerances = saved.campaign, saved.tolerances
    if tolerances is None and campaign is not None:
        tolerances = _first_tolerances(identity.get("tolerance"), campaign)
    backend = recorded_backend(str(identity.get("backend")), in_version_1=saved.version == 1)
    identity |= {"backend": backend.name, "tolerances": tolerances}
    kept = {"specimen": saved.specimen, "state": saved.state, "is_early": True}
    return Envelope.model_validate({"work": "campaign", "identity": identity, **kept})


def _first_tolerances(given: Any, campaign: Campaign) -> list[float | None]:
    """Version 1 took its default from the rows."""
    network, y = campaign.network, campaign.y
    if isinstance(given, int | float):
        return [given] * y.shape[1]
    deviations = np.where(np.ptp(y, axis=0), y.std(axis=0), network.output_scales)
    return [None] * y.shape[1] if network.classes else list(DEFAULT_TOLERANCE * deviations)
