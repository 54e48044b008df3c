"""Has the build import these ahead of time. A test makes a wheel of ../dependency, which has most of them."""


def never_called():
    import builds_on_it, draws_numbers, keeps_a_generator, reads_clock, reads_file, reads_settings  # noqa: F401, I001
    import numpy.random  # noqa: F401
