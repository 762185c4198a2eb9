"""What runs inside the sandbox: it opens a model and answers for it.

It runs in the model's own Python, from 3.8 on, which needs only NumPy and pandas. Of Paribus it
imports only `interpret_core.models.portable`.

Once the model is open the process is the model's, so the worker trusts nothing that it says.
"""
