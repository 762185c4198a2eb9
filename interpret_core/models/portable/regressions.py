"""A fitted model of statsmodels, with a formula or without."""

from __future__ import annotations

import inspect
import re
from typing import Any

import numpy as np
import pandas as pd

_LINKS = {
    **dict.fromkeys(["OLS", "WLS", "GLS", "GLSAR", "RLM", "QuantReg", "MixedLM"], "identity"),
    **dict.fromkeys(["Poisson", "GeneralizedPoisson"], "log"),
    **dict.fromkeys(["NegativeBinomial", "NegativeBinomialP"], "log"),
    "Logit": "logit",
    "Probit": "probit",
    "MNLogit": "softmax",
}
# The links of a GLM. Releases spell their classes as `InversePower` or `inverse_power`.
_GLM_LINKS = {
    **{name: name for name in ("identity", "log", "logit", "probit", "cloglog", "loglog", "sqrt")},
    "inversepower": "inverse",
    "inversesquared": "inverse_squared",
}


class Regression:
    """Its own `predict` takes columns by position, so they are put in order here by name."""

    def __init__(self, results: Any) -> None:
        self._results, self._fitted = results, results.model
        self.name = type(self._fitted).__name__
        # These are None where the model does not record them.
        self.features: list[Any] | None = None
        self.n_features: int | None = None
        self.levels: dict[Any, list[Any]] = {}
        # The position of the column of ones, which tables lack.
        self._constant: int | None = None
        self._formula = getattr(self._fitted, "formula", None)
        if self._formula is None:
            self._read_names()
        else:
            self._read_formula()
        self._family = getattr(self._fitted, "family", self._fitted)
        self.classes, self.link, self.loss = self._classes(), self._link(), self._loss()

    def _read_names(self) -> None:
        fitted = self._fitted
        if fitted.exog_names is None:  # `remove_data` took them, unless they had been read before.
            self._constant = fitted.data.const_idx
            n_columns = len(self._results.params) - getattr(fitted, "k_extra", 0)
            self.n_features = n_columns - (self._constant is not None)
            return
        # The names also list parameters that belong to no column, such as a dispersion.
        names = [name for name in fitted.exog_names if not str(name).startswith("inflate_")]
        n_extra = getattr(fitted, "k_extra", 0) - getattr(fitted, "k_inflate", 0)
        names = names[: len(names) - n_extra if fitted.exog is None else fitted.exog.shape[1]]
        for position, name in enumerate(names):
            is_ones = fitted.exog is None or (fitted.exog[:, position] == 1).all()
            if is_ones and str(name).lower() in ("const", "intercept"):
                self._constant = position
        names = [name for position, name in enumerate(names) if position != self._constant]
        is_numbered = all(re.fullmatch(r"x?\d+", str(name)) for name in names)
        from_frame = type(fitted.data).__name__ == "PandasData" and isinstance(names[0], str)
        self.features = None if is_numbered and not from_frame else names
        self.n_features = len(names)

    def _read_formula(self) -> None:
        table = getattr(self._fitted.data, "frame", None)
        if not isinstance(table, pd.DataFrame):
            return
        terms = str(self._formula).partition("~")[2]
        words = re.findall(r"\b\w+\b(?![(.])", terms) + re.findall(r"""Q\(["'](.+?)["']\)""", terms)
        self.features = [name for name in table.columns if name in words]
        self.n_features = len(self.features)
        for name in self.features:
            if table[name].dtype.kind == "O" or re.search(rf"\bC\({re.escape(name)}\b", terms):
                self.levels[name] = table[name].dropna().drop_duplicates().tolist()

    def _classes(self) -> list[Any] | None:
        fitted = self._fitted
        if self.name == "MNLogit":  # It keeps its labels only as text.
            labels = [label for _, label in sorted(fitted._ynames_map.items())]
            are_whole = all(re.fullmatch(r"-?(0|[1-9]\d*)(\.0)?", label) for label in labels)
            return [int(float(label)) for label in labels] if are_whole else labels
        if self.name == "OrderedModel":
            return list(np.asarray(fitted.labels).tolist())
        if type(self._family).__name__ not in ("Binomial", "Logit", "Probit"):
            return None
        if fitted.endog is not None and not np.isin(fitted.endog, (0, 1)).all():
            return None  # It was fitted on shares, and predicts a share.
        # A formula makes a column of each level of a target, and the first is the event.
        names = getattr(fitted, "endog_names", None)  # It fails after `remove_data`.
        pair = names if isinstance(names, list) else []
        found = [re.fullmatch(r".+?\[(.+)\]", name) for name in reversed(pair)]
        return [one[1] for one in found if one] or [0, 1]

    def _link(self) -> str | None:
        if self.name in ("GLM", "GEE"):
            return _GLM_LINKS.get(type(self._family.link).__name__.lower().replace("_", ""))
        return _LINKS.get(self.name)

    def _loss(self) -> tuple[str, list[float]]:
        family = type(self._family).__name__
        if family == "QuantReg":
            return "quantile", [float(self._results.q)]
        if family == "Tweedie":
            return "tweedie", [float(self._family.var_power)]
        return family.lower() if family in ("Poisson", "Gamma") else "", []

    def predict(self, inputs: Any, raw: bool = False) -> Any:
        """The mean or the probabilities, or with `raw` the linear predictor, at no offset."""
        keywords: dict[str, Any] = {}
        if raw and self.link != "identity":
            has_which = "which" in inspect.signature(self._fitted.predict).parameters
            keywords = {"which": "linear"} if has_which else {"linear": True}
        return np.asarray(self._results.predict(self._design(inputs), **keywords))

    def _design(self, inputs: Any) -> Any:
        if self._formula is not None:  # A formula refuses a category with other levels.
            typed = inputs.select_dtypes("category").columns
            return inputs.astype(dict.fromkeys(typed, object))
        values = np.asarray(inputs, dtype=float)
        lacks_constant = self._constant is not None and values.shape[1] == self.n_features
        return np.insert(values, self._constant or 0, 1.0, axis=1) if lacks_constant else values
