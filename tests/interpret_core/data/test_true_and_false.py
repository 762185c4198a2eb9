import catboost
import numpy as np
import pandas as pd
import pytest

from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from interpret_core.tables import read_table


@pytest.mark.parametrize("levels", [["FALSE", "TRUE"], ["False", "True"], [False, True]])
def test_catboost_gets_true_and_false_as_it_knows_them(levels, tmp_path):
    codes = np.arange(40) % 2
    X = pd.DataFrame({"flag": np.array(levels)[codes], "a": np.arange(40.0)})
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    model = catboost.CatBoostRegressor(20, depth=2, cat_features=["flag"], **quiet).fit(X, codes)
    X.assign(flag=np.array(["FALSE", "TRUE"])[codes], y=codes).to_csv(tmp_path / "t", index=False)
    plan, source = METHODS["performance"], Source.of_table(read_table(tmp_path / "t"), "y", None)
    params = plan.params_type(metrics=["r2"])
    result = plan.start({"model": Model(model)}, {"dataset": source}, params, WorkLimits()).run()
    assert result.scores[0].value == pytest.approx(model.score(X, codes))
