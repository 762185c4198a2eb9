"""The types that ordinary models need beyond those that skops trusts by itself.

Nothing here may read or write files, import, or evaluate text: a file can have any of these
called with arguments of its own choice.
"""

import importlib
from functools import cache

from interpret_core.models.families import FORMATS

_NAMES = {
    "builtins": "object dict slice range complex",
    "collections": "OrderedDict defaultdict",
    "datetime": "date datetime timedelta",
    "functools": "partial",
    "numpy": "dtype number integer floating inexact signedinteger generic "
    "clip round around nan_to_num asarray mean median sum min max std var where",
    "pandas": "NA",
    "scipy.sparse._coo": "coo_matrix coo_array",
    "scipy.sparse._csc": "csc_matrix csc_array",
    "scipy.sparse._csr": "csr_matrix csr_array",
    "scipy._external.array_api_compat.numpy._aliases": "asarray",
    "scipy._lib.array_api_compat.numpy._aliases": "asarray",
    "scipy.interpolate._bsplines": "BSpline _BSpline",
    "scipy.stats._distn_infrastructure": "rv_continuous_frozen rv_discrete_frozen",
    "scipy.stats._continuous_distns": "uniform_gen reciprocal_gen norm_gen expon_gen gamma_gen "
    "beta_gen lognorm_gen truncnorm_gen",
    "scipy.stats._discrete_distns": "randint_gen poisson_gen geom_gen",
    "sklearn._loss.loss": "HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif mutual_info_regression",
    "sklearn.feature_selection._univariate_selection": "f_classif f_regression r_regression chi2",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": "RBF Matern RationalQuadratic ExpSineSquared DotProduct "
    "ConstantKernel WhiteKernel Sum Product Exponentiation CompoundKernel",
    "sklearn.impute._iterative": "IterativeImputer _ImputerTriplet",
    "sklearn.metrics._dist_metrics": "newObj "
    + " ".join(
        f"{metric}Distance{bits}"
        for metric in ("Euclidean", "Manhattan", "Chebyshev", "Minkowski", "Haversine", "Canberra")
        for bits in (32, 64)
    ),
    "sklearn.metrics._scorer": "_Scorer _PassthroughScorer _MultimetricScorer _CurveScorer "
    "positive_likelihood_ratio negative_likelihood_ratio",
    "sklearn.model_selection._search_successive_halving": "HalvingGridSearchCV "
    "HalvingRandomSearchCV _SubsampleMetaSplitter",
    "sklearn.model_selection._split": "KFold StratifiedKFold GroupKFold StratifiedGroupKFold "
    "RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedShuffleSplit GroupShuffleSplit "
    "TimeSeriesSplit LeaveOneOut LeaveOneGroupOut LeavePOut LeavePGroupsOut PredefinedSplit "
    "_CVIterableWrapper",
    "sklearn.multiclass": "_ConstantPredictor",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
    "sklearn.utils.validation": "check_array",
}


@cache
def allowed_types() -> frozenset[str]:
    listed = {f"{module}.{name}" for module, names in _NAMES.items() for name in names.split()}
    of_boosters = (library.TYPES for library in FORMATS.values())
    return frozenset(listed.union(_metric_functions(), *of_boosters))


def _metric_functions() -> set[str]:
    metrics = importlib.import_module("sklearn.metrics")
    suffixes = ("_score", "_error", "_loss", "_deviance", "_corrcoef")
    functions = [getattr(metrics, name) for name in metrics.__all__ if name.endswith(suffixes)]
    return {f"{function.__module__}.{function.__name__}" for function in functions}
