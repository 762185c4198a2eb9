"""Why ALE: y = x1 + x2², explained three ways as x1 and x2 grow correlated. Needs matplotlib."""

import sys

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor

from interpret_core import ale, conditional_dependence, partial_dependence

TRUTH = {"x1": lambda x: x, "x2": lambda x: x**2}


def simulate(rho: float, n_rows: int = 5000, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Two uniform columns, joined by a Gaussian copula."""
    random = np.random.default_rng(seed)
    normal = random.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n_rows)
    X = pd.DataFrame(norm.cdf(normal), columns=["x1", "x2"])
    return X, X.x1 + X.x2**2 + random.normal(0, 0.01, n_rows)


def explain(model, X: pd.DataFrame) -> dict:
    """Each method's curve for each feature, as (grid, values)."""
    results = {
        "Partial dependence": partial_dependence(model, X, grid_size=31),
        "M-plot": conditional_dependence(model, X, bins=30),
        "ALE": ale(model, X, bins=30),
    }
    return {
        (method, effect.features[0]): (np.array(effect.grid[0]), np.array(effect.values))
        for method, result in results.items()
        for effect in result.effects
    }


def explain_forest(rho: float) -> dict:
    X, y = simulate(rho)
    forest = RandomForestRegressor(max_features=1, min_samples_leaf=2, random_state=0)
    return explain(forest.fit(X, y), X)


def errors(curves: dict) -> dict:
    """The standard deviation of each curve's distance from the true term."""
    return {
        key: float(np.std(values - TRUTH[key[1]](grid))) for key, (grid, values) in curves.items()
    }


def main(picture: str) -> None:
    import matplotlib.pyplot as plt

    colours = {"Partial dependence": "#D55E00", "M-plot": "#CC79A7", "ALE": "#0072B2"}
    figure, panels = plt.subplots(
        2, 2, figsize=(8, 6), sharex=True, sharey=True, layout="constrained"
    )
    for rho, row in zip((0, 0.99), panels, strict=True):
        curves = explain_forest(rho)
        for panel, (feature, term) in zip(row, TRUTH.items(), strict=True):
            x = np.linspace(0, 1, 31)
            panel.plot(x, term(x) - term(x).mean(), color="0.8", linewidth=7, label="True term")
            for method, colour in colours.items():
                grid, values = curves[method, feature]
                panel.plot(grid, values - values.mean(), color=colour, label=method)
                error = errors(curves)[method, feature]
                print(f"correlation {rho:<5}{feature}  {method:20}error {error:.3f}")
            panel.set(title=f"{feature}, correlation {rho}", xlabel=feature)
        row[0].set_ylabel("Effect, centred")
    panels[0, 0].legend(frameon=False)
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "correlated_features.png")
