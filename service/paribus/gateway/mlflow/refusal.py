"""An `InputError` for MLflow's process, which would take seconds more to import the library."""


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
