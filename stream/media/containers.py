"""Opening a file or a stream with any supported version of PyAV."""

from functools import partial
from typing import Any

import av

# Old cameras write tags that are not UTF-8. PyAV 18 must be told to bear them; later ones do, and lack the argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

open_input = partial(av.open, mode="r", **_ANY_METADATA)
