"""The families of models besides scikit-learn's own, which may hold any of them."""

from interpret_core.models.catboost.predictor import CatBoostPredictor
from interpret_core.models.function import FunctionPredictor
from interpret_core.models.lightgbm.predictor import LightGBMPredictor
from interpret_core.models.onnx.predictor import OnnxPredictor
from interpret_core.models.predictor import Predictor
from interpret_core.models.statsmodels import StatsmodelsPredictor
from interpret_core.models.xgboost.predictor import XGBoostPredictor
from interpret_core.types import Estimator

# The first that takes a model serves it. The last takes whatever has `predict`.
FAMILIES: list[type[Predictor]] = [
    LightGBMPredictor,
    XGBoostPredictor,
    CatBoostPredictor,
    OnnxPredictor,
    StatsmodelsPredictor,
    FunctionPredictor,
]
FORMATS = {family.library: family.files for family in FAMILIES if family.files}


def family_of(estimator: Estimator) -> type[Predictor] | None:
    return next((family for family in FAMILIES if family.takes(estimator)), None)
