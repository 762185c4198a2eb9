"""A fitted model of statsmodels, with a formula or without."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from .subject import Subject, plain


class Statsmodels(Subject):
    def find_columns(self) -> None:
        fitted = self.model.model
        self.name, formula = type(fitted).__name__, getattr(fitted, "formula", None)
        self._constant, table = None, getattr(fitted.data, "frame", None)
        if formula is None:
            names = list(fitted.exog_names)
            self._constant = names.index("const") if "const" in names else None
            names = [name for name in names if name != "const"]
            is_numbered = all(re.fullmatch(r"x\d+", name) for name in names)
            self.features, self.n_features = None if is_numbered else names, len(names)
        elif isinstance(table, pd.DataFrame):
            terms = str(formula).partition("~")[2]
            words = {*re.findall(r"\w+", terms), *re.findall(r"""Q\(["'](.+?)["']\)""", terms)}
            self.features = [name for name in table.columns if name in words]
            self.example = table[self.features].dropna()
            for name in self.features:
                if table[name].dtype.kind == "O" or re.search(rf"C\({re.escape(name)}\b", terms):
                    self.levels[name] = plain(table[name].dropna().unique())

    def find_answers(self) -> None:
        fitted = self.model.model
        family = type(getattr(fitted, "family", fitted)).__name__
        if family in ("Binomial", "Logit", "Probit"):
            # A formula makes a column of each level of a target, and the first is the event.
            pair = fitted.endog_names if isinstance(fitted.endog_names, list) else []
            found = [re.fullmatch(r".+?\[(.+)\]", name) for name in reversed(pair)]
            self.classes, self.scales = [one[1] for one in found if one] or [0, 1], ["probability"]
            return
        super().find_answers()
        if family in ("Poisson", "Gamma"):
            self.loss = (family.lower(), [])
        elif family == "QuantReg":
            self.loss = ("quantile", [self.model.q])

    def inputs(self, frame: pd.DataFrame) -> Any:
        if self._constant is None:
            return super().inputs(frame)
        inputs = pd.DataFrame(super().inputs(frame))
        inputs.insert(self._constant, "const", 1.0)
        return inputs
