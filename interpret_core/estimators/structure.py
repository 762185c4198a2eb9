def library_of(estimator: object) -> str:
    return type(estimator).__module__.partition(".")[0]
