"""A real open model behind the mock's rules: `Mock(model=local_model())`, or LABKIT_MODE=local.

catalog, install, convert   get a model onto this machine
runtime, sharing            run one copy of it, for every notebook
chat                        ask it, or any other Chat Completions server
recorded                    the replies that it gave to a lesson
"""

from labkit.local.choose import local_model
from labkit.local.recorded import recorded_model

__all__ = ["local_model", "recorded_model"]
