"""A run's hooks as an intervention of the page. An experiment lists their tensor names in the field `hooks`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import PrivateAttr, computed_field

from streamglass.model import Experiment, Refusal, Run
from streamglass.model.interventions.base import Tap, TapIntervention
from streamglass.model.kernels.arrays import Array
from streamglass.model.media.files import Media
from streamglass.model.transformer.names import get_stage_name

type MediaResolver = Callable[[str], Media]  # by an upload's id


class HookedExperiment(Experiment):
    """`model_copy` keeps the hooks. `baseline` and a patch's source are plain experiments, and so have none."""

    _taps: Mapping[str, Tap] = PrivateAttr()

    @classmethod
    def build(cls, fields: object, taps: Mapping[str, Tap], get_media: MediaResolver | None = None) -> HookedExperiment:
        experiment = cls.model_validate(fields, context=get_media)
        experiment._taps = taps
        return experiment

    @property
    def taps(self) -> Mapping[str, Tap]:
        return self._taps

    @computed_field  # type: ignore[prop-decorator]
    @property
    def hooks(self) -> list[str]:
        """Distinguishes the cache keys, which come from `repr` and `model_dump`."""
        return list(self._taps)


@dataclass(frozen=True, eq=False)
class CheckedHook:
    """The hook of `run` on the tensor `name`. It raises `Refusal` if it fails, or if it has changed since `run`."""

    run: Run
    name: str

    def __call__(self, value: Array) -> Array:
        function = self.run.plan.taps[self.name]
        try:
            has_changed = self._has_changed(function)
            result = function(value)
            np.broadcast_to(result, value.shape)  # raises if the hook assumes another token count
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise Refusal(
                "hook_failed",
                "The hook on {name} failed for an input of shape {shape}: {cause}",
                name=self.name,
                shape=str(value.shape),
                cause=cause,
            ) from error
        if has_changed:
            raise Refusal(
                "hook_changed",
                "The hook on {name} no longer returns what it did in this run, because a variable that it reads has "
                "changed. Bind the value, as with functools.partial, and run the cell again.",
                name=self.name,
            )
        return result

    def _has_changed(self, function: Tap) -> bool:
        """A closure may read a loop variable. A random hook, which differs on every call, does not count as changed."""
        result, recorded = function(self._recorded_input.copy()), self.run[self.name]
        if np.allclose(result, recorded, rtol=1e-3, atol=1e-4, equal_nan=True):
            return False
        return np.array_equal(result, function(self._recorded_input.copy()), equal_nan=True)

    @cached_property
    def _recorded_input(self) -> Array:
        """The tensor that the hook received. Its stage is rerun with each hook's recorded output."""
        inputs: dict[str, Array] = {}

        def create_replay(name: str) -> Tap:
            def replay_output(value: Array) -> Array:
                inputs[name] = value
                return self.run[name][None]

            return replay_output

        taps = {name: create_replay(name) for name in self.run.plan.taps}
        _replace_taps(self.run, taps).rerun_stage(get_stage_name(self.name))
        return inputs[self.name]


def move_hooks_to_experiment(run: Run) -> Run:
    """Return `run` with the same tensors, and with its hooks as `CheckedHook`s in a `HookedExperiment`."""
    if not run.plan.taps:
        return run
    taps: dict[str, Tap] = {name: CheckedHook(run, name) for name in run.plan.taps}
    return replace(_replace_taps(run, taps), experiment=HookedExperiment.build(dict(run.experiment), taps))


def bind_hooks(body: Any, taps: Mapping[str, Tap], get_media: MediaResolver) -> Any:
    """Return the decoded request `body`, with an experiment that lists `hooks` replaced by a `HookedExperiment`.

    An invalid experiment is returned unchanged, so that the endpoint reports its error.
    """
    match body:
        case {"experiment": experiment}:
            return {**body, "experiment": bind_hooks(experiment, taps, get_media)}
        case {"hooks": list(names), **fields}:
            try:
                return HookedExperiment.build(fields, {name: taps[name] for name in names}, get_media)
            except KeyError, TypeError:
                return body
            except ValueError:
                return fields
    return body


def _replace_taps(run: Run, taps: Mapping[str, Tap]) -> Run:
    interventions = tuple(
        TapIntervention(item.name, taps[item.name]) if isinstance(item, TapIntervention) else item
        for item in run.plan.interventions
    )
    return replace(run, plan=replace(run.plan, interventions=interventions))
