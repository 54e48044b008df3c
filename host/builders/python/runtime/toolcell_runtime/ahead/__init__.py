"""Imports a server's dependencies during the build, and lets it use them only where that makes no difference.

While a package is imported, each variable and path that it looks at is noted. The snapshot holds the packages apart
from `sys.modules`. When the server imports one, and all that it has seen is still so, it gets the finished modules.
Otherwise the package is imported anew. One that has read the clock or drawn a random number always is.
"""
