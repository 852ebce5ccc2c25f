"""The Python side of scanpath."""

import pkgutil

# Code that a user generates from the gRPC contract is called `scanpath.v1`, and must not be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)
