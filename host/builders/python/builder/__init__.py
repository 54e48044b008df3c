"""The steps of a build. No code of a package runs in this process."""
