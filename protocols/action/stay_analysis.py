"""The analyses of the two-step task. They use only what an experimenter records."""

from collections.abc import Mapping

import numpy as np

from triloop.experiment import Array

CASES = ["rewarded, common", "rewarded, rare", "unrewarded, common", "unrewarded, rare"]
TERMS = ["reward", "transition", "reward × transition"]
RATES = ("actor_rate", "trace_decay", "outcome_rate")
_CODING = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])


def stays(played: Mapping[str, Array]) -> tuple[Array, Array]:
    """The chance of repeating the first choice after each of the `CASES`, and the `TERMS` of a
    logistic regression with ±1 coding.

    That model has a term for each case, so its fit is their log odds. Half a count on either
    side keeps those finite.
    """
    case = (2 * (1 - played["reward"]) + 1 - played["common"])[:, :-1, None] == np.arange(4)
    stayed = (np.diff(played["choice"], axis=1) == 0)[..., None]
    met, kept = case.sum(axis=1), (case & stayed).sum(axis=1)
    log_odds = np.log((kept + 0.5) / (met - kept + 0.5))
    return kept / np.where(met, met, np.nan), log_odds @ _CODING.T / 4


def error_parts(
    played: Mapping[str, Array], signal: Array, common: float, rates: Mapping[str, Array]
) -> Array:
    """The weights with which a model-free and a model-based error explain `signal`.

    As in an imaging study, both are worked out from the choices and rewards alone, by the
    textbook learner with the true transitions. It has the `RATES` by subject and trial.
    """
    subjects, trials = signal.shape
    each = np.arange(subjects)
    first, second = np.zeros((subjects, 2)), np.zeros((subjects, 2, 2))
    regressors = np.ones((subjects, trials, 3))
    columns = (played[name].T for name in ("choice", "second_state", "second_choice", "reward"))
    for trial, (choice, state, then, reward) in enumerate(zip(*columns, strict=True)):
        best, reached = second.max(axis=2), second[each, state, then]
        planned = common * best[each, choice] + (1 - common) * best[each, 1 - choice]
        error = reached - first[each, choice]
        regressors[:, trial, 0], regressors[:, trial, 1] = error, reached - planned
        first_rate, decay, second_rate = (rates[name][:, trial] for name in RATES)
        first[each, choice] += first_rate * (error + decay * (reward - reached))
        second[each, state, then] += second_rate * (reward - reached)
    across = regressors.transpose(0, 2, 1)
    return np.asarray(np.linalg.pinv(across @ regressors) @ (across @ signal[..., None]))[:, :2, 0]
