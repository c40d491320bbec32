import warnings

with warnings.catch_warnings():
    warnings.simplefilter("ignore", DeprecationWarning)  # it uses names that NumPy has since removed
    import mxnet  # noqa: F401
